"""Descriptions with any nouns and adjectives, for models whose perception reads free text."""

import functools
import re
from contextlib import suppress
from dataclasses import replace

from datagen.core.errors import RelcError, first_few
from datagen.core.predicates import Predicate
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, DescriptionText, Phrase
from datagen.language.grammar.function_words import Role
from datagen.language.grammar.lexicon import lexicon_of
from datagen.language.grammar.tokens import Token, tokenize
from datagen.language.inflection import singular
from datagen.language.open_words import OpenPhrase, reworded
from datagen.language.parser import parse, require_text, split_words

# The grammar has to know these for "the cup is red" and "the red one". Any other adjective is part of its noun.
COLORS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "gray")
_SIZES = ("small", "large")
_ORANGE_AS_A_COLOR = re.compile(r"\b(is|are) orange\b")
_ALSO_MODIFIERS = ("front", "left", "right", "very")
_BEFORE_MODIFIERS = {Role.DETERMINER, Role.NUMBER, Role.ORDINAL, Role.OTHER, Role.ATTRIBUTE}
_JOINT = "_"  # It makes one word of a name that holds words of the grammar.


def parse_any_nouns(text: str, predicates: tuple[Predicate, ...]) -> Description:
    """As `parse`. `str` of each phrase is what to look for in a picture, such as "large striped umbrella"."""
    if isinstance(text, DescriptionText):
        return text.meaning
    require_text(text)
    return _parse(text, predicates)


@functools.lru_cache(maxsize=16_384)  # The same candidates are ranked for each picture of a folder.
def _parse(text: str, predicates: tuple[Predicate, ...]) -> Description:
    known = _base_vocabulary(predicates)
    try:
        return _parse_nouns(_with_names_joined(text, known), known)
    except RelcError as error:
        relations = f" The relations are {first_few([each.text for each in predicates], most=12)}."
        message = str(error).replace(_JOINT, " ")
        raise RelcError(message + relations if message.endswith("known relation.") else message) from None


@functools.lru_cache(maxsize=16)
def _base_vocabulary(predicates: tuple[Predicate, ...]) -> Vocabulary:
    colors = tuple(color for color in COLORS if color != "orange")
    return Vocabulary((), _SIZES, colors, predicates=tuple(each.name for each in predicates), records=predicates)


def _parse_nouns(text: str, known: Vocabulary) -> Description:
    template, nouns = _template(text, known)
    if "orange" not in nouns and (_ORANGE_AS_A_COLOR.search(text) or any(each.startswith("orange ") for each in nouns)):
        known = replace(known, colors=COLORS)
        template, nouns = _template(text, known)
    # In "a fluffy dog ... the dog", "fluffy" has to be an attribute, so that both mean one object.
    referring = [noun for noun in nouns if f"the {noun}" in text and not re.search(rf"\ban? {re.escape(noun)}\b", text)]
    modifiers = {noun: noun.removesuffix(f" {end}") for noun in nouns for end in referring if noun.endswith(f" {end}")}
    if modifiers:
        shapes, materials = tuple(noun for noun in nouns if noun not in modifiers), tuple(set(modifiers.values()))
        with suppress(RelcError):  # "A teddy bear left of the bear" has two.
            return _renamed(parse(text, replace(known, shapes=shapes, materials=materials)), {})
    names = {placeholder: noun for noun, placeholder in nouns.items()}
    with suppress(RelcError):  # The message has to quote the user's own words.
        return _renamed(_parse_template(template, tuple(names), known), names)
    return _renamed(parse(text, replace(known, shapes=tuple(nouns))), {})


def _template(text: str, known: Vocabulary) -> tuple[str, dict[str, str]]:
    """The text with placeholders, as in "a red noun0 left of two noun1s", and the placeholder of each noun.

    Candidates share a few templates, and parsing each with its own nouns would take longer than the detector.
    """
    nouns: dict[str, str] = {}

    def placeholder(phrase: OpenPhrase) -> str:
        adjectives = phrase.text.split()[: -len(phrase.noun.split())]
        return " ".join([*adjectives, nouns.setdefault(phrase.noun, f"noun{len(nouns)}")])

    return reworded(text, known, placeholder), nouns


@functools.lru_cache(maxsize=4096)
def _parse_template(template: str, placeholders: tuple[str, ...], known: Vocabulary) -> Description:
    return parse(template, replace(known, shapes=placeholders))


def _renamed(meaning: Description, names: dict[str, str]) -> Description:
    """With nouns for their placeholders, and spaces in joined words."""

    def phrase(given: Phrase) -> Phrase:
        return Phrase(*(word and names.get(word, word).replace(_JOINT, " ") for word in given))

    renamed = [replace(each, phrases=tuple(map(phrase, each.phrases))) for each in meaning.alternatives]
    return Description.any_of(renamed) if len(renamed) > 1 else renamed[0]


def _with_names_joined(text: str, known: Vocabulary) -> str:
    """In lower case, with one word for the start of "cup of coffee", "black and white cat" or "front door"."""
    edge = Token(("",), {Role.PUNCTUATION: True})
    tokens = [edge, *tokenize(split_words(text), lexicon_of(known)), edge, edge]
    pieces = [" ".join(token.words) for token in tokens]
    gaps = [" "] * len(tokens)  # After each piece.
    for index, (before, after, later) in enumerate(zip(tokens, tokens[2:], tokens[3:], strict=False), 1):
        word = pieces[index]
        if word == "of" and _is_open(before) and _is_open(after):
            pieces[index - 1] = singular(pieces[index - 1])
            gaps[index - 1] = gaps[index] = _JOINT
        elif word == "'s" and _is_open(before) and _is_open(after):
            gaps[index - 1], gaps[index] = "", _JOINT
        elif word == "and" and _is_color(before) and _is_color(after) and _is_open(later):
            gaps[index - 1] = gaps[index] = _JOINT
        elif word in _ALSO_MODIFIERS and not _BEFORE_MODIFIERS.isdisjoint(before.roles) and _is_open(after):
            gaps[index] = _JOINT
    return "".join(piece + gap for piece, gap in zip(pieces, gaps, strict=True)).strip(" ")


def _is_open(token: Token) -> bool:
    return not token.roles and token.words[0].isalpha()


def _is_color(token: Token) -> bool:
    return "color" in token.roles.get(Role.ATTRIBUTE, {}) or token.words == ("orange",)
