"""Text to `Description`."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from datagen.core.errors import RelcError, UnknownWord, require, suggest
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Description, DescriptionText, Phrase, Statement

MAX_CHARACTERS = 20_000
MAX_STATEMENTS = 200

SYNONYMS = {
    "sphere": ["ball"],
    "cube": ["block"],
    "large": ["big"],
    "small": ["tiny", "little"],
    "metal": ["shiny", "metallic"],
    "rubber": ["matte"],
    "gray": ["grey"],
    "sofa": ["couch"],
    "coffee table": ["table"],
    "bottom cabinet": ["cabinet"],
    "garden walnut": ["walnut"],
    "wood": ["wooden"],
}
_ARTICLES = ("a", "an", "the", "another")
_SEPARATORS = ("and", ",", ";", ".", "!", "\n")
_OPENERS = (("there", "is"), ("there's",))
_LINKS = (("that", "is"), ("which", "is"), ("is",))
_DENIALS = (*((*link, "not") for link in ((), *_LINKS)), *((*link[:-1], "isn't") for link in _LINKS))
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")

Words = tuple[str, ...]


def parse(text: str, vocabulary: Vocabulary) -> Description:
    if isinstance(text, DescriptionText):
        return text.meaning
    require_text(text)
    return replace(_Parser(split_words(text), _lexicon(vocabulary)).description(), vocabulary=vocabulary)


def require_text(text: str) -> None:
    require(isinstance(text, str), f"A description must be text, not {type(text).__name__}.")
    require(len(text) <= MAX_CHARACTERS, f"A description may have {MAX_CHARACTERS:,} characters at most.")


def known_words(vocabulary: Vocabulary) -> set[str]:
    return _lexicon(vocabulary).words()


def segments(text: str, vocabulary: Vocabulary) -> Iterator[tuple[Words, bool]]:
    """A description's words in runs, and whether each run names an object. The others are its grammar."""
    require_text(text)
    words, lexicon, start, at = split_words(text), _lexicon(vocabulary), 0, 0
    grammar = (*lexicon.predicates, *_OPENERS, *_LINKS, *_DENIALS, *((word,) for word in (*_ARTICLES, *_SEPARATORS)))
    own = [term for table in lexicon.attributes.values() for term in table]
    while at < len(words):
        joint, attribute = _longest(words, at, grammar), _longest(words, at, own)
        if len(joint) > len(attribute):
            yield from [(words[start:at], True), (joint, False)][start == at :]
            start = at + len(joint)
        at += max(1, len(joint), len(attribute))
    if start < at:
        yield words[start:], True


def attribute_terms(words: Words, vocabulary: Vocabulary) -> Iterator[tuple[int, str | None, str | None]]:
    """Where each term of a phrase starts, its attribute and its value. An unknown word has neither."""
    tables, at = _lexicon(vocabulary).attributes, 0
    while at < len(words):
        name, term = max(
            ((name, _longest(words, at, table)) for name, table in tables.items()), key=lambda x: len(x[1])
        )
        yield (at, name, tables[name][term]) if term else (at, None, None)
        at += max(1, len(term))


def _longest(words: Words, start: int, terms: Iterable[Words]) -> Words:
    return max((term for term in terms if words[start : start + len(term)] == term), key=len, default=())


def split_words(text: str) -> Words:
    """Words, marks and line breaks. Hyphens and quotes, straight or typeset, only separate words."""
    plain = "\n".join(unicodedata.normalize("NFKC", text).casefold().splitlines()).translate(_STRAIGHT_QUOTES)
    return tuple(re.findall(r"\w+(?:'\w+)*|[^\w\s\-\"']|\n", plain))


@dataclass(frozen=True)
class _Lexicon:
    attributes: dict[str, dict[Words, str | None]]  # "object" is the shape that is not stated.
    predicates: dict[Words, str]

    def words(self) -> set[str]:
        terms = [
            *self.predicates,
            *_OPENERS,
            *_DENIALS,
            *(term for table in self.attributes.values() for term in table),
        ]
        return {word for term in terms for word in term} | {*_ARTICLES, *_SEPARATORS}


@functools.lru_cache(maxsize=16)
def _lexicon(vocabulary: Vocabulary) -> _Lexicon:
    # A world's own words win over synonyms: "on" is not "above" where it is a predicate itself.
    own = {split_words(value) for attribute in ATTRIBUTES for value in vocabulary.values(attribute)}

    def spellings(values: tuple[str, ...]) -> dict[Words, str]:
        synonyms = {split_words(text): value for value in values for text in SYNONYMS.get(value, ())}
        return {term: value for term, value in synonyms.items() if term not in own} | {
            split_words(v): v for v in values
        }

    attributes: dict[str, dict[Words, str | None]] = {a: {**spellings(vocabulary.values(a))} for a in ATTRIBUTES}
    attributes["shape"] = {("object",): None, ("thing",): None, **attributes["shape"]}
    phrasings = {split_words(text): each.name for each in vocabulary.records for text in each.words}
    predicates = {term: name for term, name in phrasings.items() if term not in own}
    return _Lexicon(attributes, predicates | spellings(vocabulary.predicates))


class _Parser:
    def __init__(self, words: Words, lexicon: _Lexicon) -> None:
        self.words = words
        self.lexicon = lexicon
        self.at = 0
        self.phrases: list[Phrase] = []

    def description(self) -> Description:
        statements: list[Statement] = []
        while self.at < len(self.words):
            if self._word() in _SEPARATORS:
                self.at += 1
                continue
            statements.append(self._statement())
            require(len(statements) <= MAX_STATEMENTS, f"A description may have {MAX_STATEMENTS} statements at most.")
        require(statements, "The description is empty. Name an object, or two with a relation between them.")
        return Description(tuple(self.phrases), tuple(statements))

    def _statement(self) -> Statement:
        self.at += len(self._longest(_OPENERS))
        subject = self._object()
        if self._at_statement_end():
            return Statement(subject)
        link = self._longest((*_LINKS, *_DENIALS))
        if len(self._longest(self.lexicon.predicates)) >= len(link) and not self._predicate_follows(len(link)):
            link = ()
        self.at += len(link)
        term = self._longest(self.lexicon.predicates)
        if not term:
            raise self._unexpected(
                f"a relation ({', '.join(list(dict.fromkeys(self.lexicon.predicates.values()))[:6])})"
            )
        self.at += len(term)
        other = self._object()
        name = self.phrases[other]
        require(other != subject, f"This relates the {name} to itself. For a second one, say 'another {name}'.")
        if not self._at_statement_end():
            raise self._unexpected("'and' before the next statement")
        return Statement(subject, self.lexicon.predicates[term], other, negated=link in _DENIALS)

    def _object(self) -> int:
        article = self._word() if self._word() in _ARTICLES else ""
        self.at += bool(article)
        phrase = self._phrase()
        matches = [] if article == "another" else [i for i, known in enumerate(self.phrases) if known == phrase]
        if not matches and article == "the":
            matches = [i for i, known in enumerate(self.phrases) if phrase.fits(known)]
        options = " or the ".join(str(self.phrases[i]) for i in matches)
        require(
            len(matches) < 2, f"'{phrase}' is ambiguous: it could be the {options}. Tell them apart by an attribute."
        )
        if matches:
            return matches[0]
        self.phrases.append(phrase)
        return len(self.phrases) - 1

    def _phrase(self) -> Phrase:
        stated: dict[str, str | None] = {}
        while True:
            if stated and "shape" not in stated and self._word() == ",":  # "a large, red cube"
                self.at += 1
            terms = {name: self._longest(table) for name, table in self.lexicon.attributes.items()}
            name = max(terms, key=lambda name: (len(terms[name]), name not in stated))
            predicate = self._longest(self.lexicon.predicates) if "shape" in stated else ()
            if len(terms[name]) <= len(predicate):
                break
            value = self.lexicon.attributes[name][terms[name]]
            if name in stated and stated[name] != value:
                both = f"'{stated[name] or 'object'}' and '{value or 'object'}'"
                raise RelcError(f"One object cannot have the {name}s {both}. Join statements with 'and'.")
            stated[name] = value
            self.at += len(terms[name])
        if "shape" not in stated:
            raise self._unexpected("a shape or 'object'")
        return Phrase(**stated)

    def _word(self) -> str:
        return self.words[self.at] if self.at < len(self.words) else ""

    def _at_statement_end(self) -> bool:
        return self._word() in ("", *_SEPARATORS)

    def _predicate_follows(self, skip: int) -> bool:
        """Whether a predicate comes after `skip` words, and no predicate of the world spans them too ("is on")."""
        after = self._longest(self.lexicon.predicates, skip)
        return bool(after) and len(self._longest(self.lexicon.predicates)) < skip + len(after)

    def _longest(self, terms: Iterable[Words], skip: int = 0) -> Words:
        return _longest(self.words, self.at + skip, terms)

    def _unexpected(self, expected: str) -> RelcError:
        known = self.lexicon.words()
        for word in self.words[self.at :]:
            if word not in known:
                return UnknownWord(word, suggest(word, filter(str.isalpha, known)))
        before = " ".join(self.words[max(0, self.at - 4) : self.at])
        found = f", not {self._word()!r}" if self._word() else ""
        return RelcError(f"Expected {expected} {f'after {before!r}' if before else 'at the start'}{found}.")
