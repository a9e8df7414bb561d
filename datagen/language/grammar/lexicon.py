"""Every term that can be read with one vocabulary, with its roles."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from datagen.core.predicates import Predicate
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.grammar import picture_phrases
from datagen.language.grammar.function_words import FUNCTION_WORDS, GENERIC_NOUNS, Role
from datagen.language.inflection import plural, third_person
from datagen.language.synonyms import AROUND, BETWEEN, EACH_SIDE, LOOSE_SYNONYMS, SYNONYMS, WORDINGS

Words = tuple[str, ...]
Roles = dict[Role, Any]

_LINE_BREAKS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d" + _LINE_BREAKS, "''\"\"" + "\n" * len(_LINE_BREAKS))


def split_words(text: str) -> Words:
    """Words, marks and line breaks. Hyphens and quotes only separate words, and "isn't" gives "is" and "not"."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN_MARKS)
    plain = re.sub(r"\b(is|are|do|does|should)nt\b", r"\1 not", plain.replace("n't", " not"))
    plain = re.sub(r"'(?:s|re|d)\b", r" \g<0>", plain)
    return tuple(re.findall(r"'(?:s|re|d)\b|\w+(?:'\w+)*|[^\w\s\-\"']|\n", plain))


_split_term = functools.lru_cache(maxsize=8192)(split_words)  # Importing captions builds a lexicon for each picture.


class Lexicon:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.terms: dict[Words, Roles] = {}
        self._add_attributes()
        self._attribute_terms = set(self.terms)
        self._shapes = {term[0] for shape in vocabulary.shapes if len(term := _split_term(shape)) == 1}
        self.terms |= {term: roles for term, roles in _function_terms().items() if not self._hides_own_word(term)}
        self._add_predicates()
        self.longest = max(map(len, self.terms))

    @functools.cached_property
    def words(self) -> set[str]:
        return {word for term in self.terms for word in term} | picture_phrases.WORDS

    def opener_at(self, words: Words, start: int) -> Words:
        """The words of an opener such as "a picture of", or none."""
        opener = picture_phrases.opener_at(words, start)
        return () if opener and self._hides_own_word(opener) else opener

    def _add_attributes(self) -> None:
        """Earlier spellings win: the world's own, then their plurals, then synonyms."""
        values = [(name, value) for name in ATTRIBUTES for value in self.vocabulary.values(name)]
        self._add_spellings([(value, name, value) for name, value in values], {})
        self._add_spellings([(text, name, value) for name, value in values for text in SYNONYMS.get(value, ())], {})
        self._add_spellings([(text, "shape", None) for text in GENERIC_NOUNS], {})
        loose = [(text, name, value) for name, value in values for text in LOOSE_SYNONYMS.get(value, ())]
        self._add_spellings(loose, {Role.LOOSE: True})

    def _add_spellings(self, spellings: list[tuple[str, str, Any]], marks: Roles) -> None:
        meanings: defaultdict[Words, dict[str, str | None]] = defaultdict(dict)
        for text, name, value in spellings:
            meanings[_split_term(text)][name] = value
        for term, meaning in meanings.items():
            self.terms.setdefault(term, {Role.ATTRIBUTE: meaning, **marks})
        for text, name, value in spellings:
            if name == "shape" and len(text) > 1:  # The plural of a letter "i" must not hide "is".
                roles = {Role.ATTRIBUTE: {name: value}, Role.PLURAL: True, **marks}
                self.terms.setdefault(_split_term(plural(text)), roles)

    def _add_predicates(self) -> None:
        """A name wins over a phrasing: "on" is not "above" where it is a predicate itself."""
        records = self.vocabulary.records
        own = [(each.name, each.name) for each in records]
        for text, name in own + [(text, each.name) for each in records for text in each.words]:
            if Role.CONJUNCTION not in self.terms.get(term := _split_term(text), {}):
                self._set(term, Role.RELATION, name)
        for record in records:
            for text, role, value in _wordings(record):
                self._add(text, role, value)
        if axis := between_axis(self.vocabulary):
            for text in BETWEEN:
                self._add(text, Role.BETWEEN, axis)
            for text in AROUND:
                self._add(text, Role.AROUND, axis)
            for text in EACH_SIDE:
                self._add(text, Role.EACH_SIDE, axis)

    def _add(self, text: str, role: Role, value: Any) -> None:
        if not self._hides_own_word(term := _split_term(text)):
            self._set(term, role, value)

    def _set(self, term: Words, role: Role, value: Any) -> None:
        """The first value stays. The dict is replaced, as other lexicons share it."""
        self.terms[term] = {role: value} | self.terms.get(term, {})

    def _hides_own_word(self, term: Words) -> bool:
        """As "a picture of" would where "picture" is a noun."""
        return term in self._attribute_terms or not self._shapes.isdisjoint(term)


@functools.cache
def _function_terms() -> dict[Words, Roles]:
    found: dict[Words, Roles] = {}
    for role, value, texts in FUNCTION_WORDS:
        for text in texts:
            found.setdefault(split_words(text), {})[role] = value
    return found


@functools.lru_cache(maxsize=16)
def lexicon_of(vocabulary: Vocabulary) -> Lexicon:
    return Lexicon(vocabulary)


def between_axis(vocabulary: Vocabulary) -> str | None:
    """The predicate along which "between" is meant: from side to side, or else upward."""
    axes = {each.rule.kind: each.name for each in vocabulary.records if each.rule and not each.rule.converse}
    return axes.get("rightward") or axes.get("upward")


def _wordings(record: Predicate) -> Iterator[tuple[str, Role, Any]]:
    for wording in (WORDINGS[text] for text in record.words if text in WORDINGS):
        sides = [(lead, noun) for lead in ("to", "on", "at", "off to") for noun in wording.side_nouns]
        by_role = {
            Role.RELATION: (*wording.relations, *wording.variants, *wording.verbs, *map(third_person, wording.verbs)),
            Role.SIDE: wording.sides,
            Role.ITS_SIDE: tuple(f"{lead} its {noun}" for lead, noun in sides),
            Role.THEIR_SIDE: tuple(f"{lead} their {noun}" for lead, noun in sides),
            Role.SIDE_NOUN: wording.side_nouns,
            Role.MUTUAL: wording.mutual,
            Role.GROUP: wording.groups,
            Role.GROUPED: wording.grouped,
            Role.ORDER: wording.orders,
            Role.BETWEEN: wording.between,
        }
        yield from ((text, role, record.name) for role, texts in by_role.items() for text in texts)
        yield from ((f"the {each} one", Role.MEMBER_AT, {Role.SIDE: record.name}) for each in wording.side_adjectives)
        if record.inverse:
            yield from ((text, Role.COMPARATIVE, record.inverse) for text in wording.comparatives)
        for verb in wording.verbs:
            yield from ((verb, Role.VERB, "plural"), (third_person(verb), Role.VERB, "singular"))
