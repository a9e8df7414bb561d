"""Text to `Description`. The steps are in `datagen.language.grammar`."""

from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, DescriptionText
from datagen.language.grammar.assembly import assemble
from datagen.language.grammar.formulas import MAX_STATEMENTS
from datagen.language.grammar.lexicon import lexicon_of, split_words
from datagen.language.grammar.paraphrases import paraphrased
from datagen.language.grammar.plain_sentences import separate_statements
from datagen.language.grammar.sentences import SentenceParser
from datagen.language.grammar.tokens import Cursor, require_known_words, tokenize
from datagen.language.numbers import NUMBER_WORDS
from datagen.language.synonyms import SYNONYMS

__all__ = ["MAX_CHARACTERS", "MAX_STATEMENTS", "SYNONYMS", "known_words", "parse", "require_text", "split_words"]

MAX_CHARACTERS = 20_000


def parse(text: str, vocabulary: Vocabulary) -> Description:
    """What the text means. What cannot be read, or could mean two things, raises a `RelcError` that names the words."""
    if isinstance(text, DescriptionText):
        return text.meaning
    require_text(text)
    lexicon = lexicon_of(vocabulary)
    tokens = paraphrased(tokenize(split_words(text), lexicon))
    require_known_words(tokens, lexicon)
    tokens, is_plain = separate_statements(tokens)
    parser = SentenceParser(Cursor(tokens), vocabulary)
    return assemble(parser.text(), parser.discourse, vocabulary, is_plain)


def require_text(text: str) -> None:
    require(isinstance(text, str), f"A description must be text, not {type(text).__name__}.")
    require(len(text) <= MAX_CHARACTERS, f"A description may have {MAX_CHARACTERS:,} characters at most.")


def known_words(vocabulary: Vocabulary) -> set[str]:
    return lexicon_of(vocabulary).words | set(NUMBER_WORDS)
