"""The vocabulary of a list of captions: its nouns, and the attribute that each adjective states."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.formats.caption_phrases import NounPhrase, new_predicates, noun_phrases
from datagen.formats.english import ALSO_NOUNS, COMMON_WORDS, SHADES
from datagen.language.grammar.function_words import Role
from datagen.language.grammar.tokens import Token
from datagen.language.inflection import singular
from datagen.language.noun_guessing import can_be_noun

_SIZE, _COLOR, _MATERIAL, _SHAPE = range(4)  # Places in ATTRIBUTES, which is the order of English.
_LONGEST_NOUN = 3  # In words.


class _Term(NamedTuple):
    text: str
    slot: int | None = None  # Known beforehand, like `value`, which is the word that a synonym stands for.
    value: str | None = None


def learn_vocabulary(captions: Collection[str]) -> Vocabulary:
    """The attribute values and nouns that `captions` use, with the common predicates and any new ones.

    Words that are no plain noun phrase are left out, so that a caption with them does not parse.
    """
    known = replace(COMMON_WORDS, predicates=(*COMMON_WORDS.predicates, *new_predicates(captions, COMMON_WORDS)))
    found = dict.fromkeys(_terms(phrase) for text in captions for phrase in noun_phrases(text, known))
    phrases = _with_compounds([list(terms) for terms in found if terms])
    slots = _slots(phrases)
    values: list[set[str]] = [set() for _ in ATTRIBUTES]
    for terms in phrases:
        for slot, value in _stated(terms, slots).items():
            values[slot].add(value)
    nouns = values[_SHAPE]
    nouns -= {noun for noun in nouns if singular(noun) != noun and singular(noun) in nouns}  # "the dogs"
    sizes, colors, materials, shapes = (tuple(sorted(own)) for own in values)
    return replace(known, shapes=shapes, sizes=sizes, colors=colors, materials=materials)


def _terms(phrase: NounPhrase) -> tuple[_Term, ...]:
    """A phrase's known terms and unknown words, of which the last is its noun. Empty if it is no plain one."""
    terms = list(map(_term, phrase.tokens))
    last = terms[-1]
    if _is_adjective(last):
        if phrase.may_have_noun and last.text in ALSO_NOUNS:
            terms[-1] = _Term(last.text)
        else:  # "the cube is red"
            return (*terms, _Term("object", _SHAPE)) if all(term.slot is not None for term in terms) else ()
    if all(term.slot is not None for term in terms):
        return tuple(terms)
    words = [term.text for term in itertools.dropwhile(_is_adjective, terms) if not _is_adjective(term)]
    has_function_word = not all(can_be_noun([word], is_counted=False) for word in words)
    if has_function_word or not phrase.may_have_noun or not can_be_noun(words[-2:], phrase.is_plural):
        return ()
    if phrase.is_plural:
        terms[-1] = terms[-1]._replace(text=singular(terms[-1].text))
    return tuple(terms)


def _term(token: Token) -> _Term:
    text = " ".join(token.words)
    if Role.ATTRIBUTE not in token.roles or Role.LOOSE in token.roles:  # A user's "box" is not our cube.
        return _Term(text)
    name, value = next(iter(token.roles[Role.ATTRIBUTE].items()))
    return _Term(text, ATTRIBUTES.index(name), value)


def _is_adjective(term: _Term) -> bool:
    return term.slot not in (None, _SHAPE)


def _with_compounds(phrases: Sequence[list[_Term]]) -> list[list[_Term]]:
    """Joins words that make one term: "dark red", and "coffee table" unless "coffee" describes other things too."""
    before: defaultdict[str, set[str]] = defaultdict(set)
    after: defaultdict[str, set[str]] = defaultdict(set)
    for terms in phrases:
        for word, following in itertools.pairwise(["", *(term.text for term in terms)]):
            before[following].add(word)
            after[word].add(following)
    nouns = {terms[-1].text for terms in phrases}
    known = {term.text for terms in phrases for term in terms if term.slot is not None}

    def is_joined(first: _Term, second: _Term) -> bool:
        if second.slot == _COLOR and first.text in SHADES:
            return True
        if _is_adjective(first):
            return first.slot == second.slot and first.value != second.value
        if first.slot == _SHAPE or _is_adjective(second):
            return first.slot == _SHAPE
        if second.slot == _SHAPE and second.value is None:  # "a maple object"
            return False
        describes = [word for word in after[first.text] if len(before[word]) > 1 or word in known]
        return len(describes) < (1 if nouns == {second.text} and len(before[second.text]) > 1 else 2)

    joined = []
    for terms in phrases:
        own = [terms[0]]
        for first, second in itertools.pairwise(terms):
            if is_joined(first, second):
                text = f"{own[-1].text} {second.text}"
                own[-1] = _Term(text, second.slot, text) if _is_adjective(second) else _Term(text)
            else:
                own.append(second)
        joined.append(own)
    return joined


def _slots(phrases: Sequence[list[_Term]]) -> dict[str, int]:
    """For each unknown adjective, the attribute that its place leaves free: colour, else material, else size."""
    slots: dict[str, int] = {}
    places: defaultdict[str, list[tuple[list[_Term], int]]] = defaultdict(list)
    for terms in phrases:
        for at, term in enumerate(terms[:-1]):
            if term.slot is None:
                places[term.text].append((terms[:-1], at))
    nouns = {terms[-1].text for terms in phrases}

    def free(word: str) -> list[int]:
        low, high = _SIZE, _MATERIAL
        for adjectives, at in places[word]:
            low, high = max(low, at), min(high, _SHAPE - len(adjectives) + at)
            for other, term in enumerate(adjectives):
                slot = slots.get(term.text, term.slot)
                if slot is not None and other < at:
                    low = max(low, slot + at - other)
                elif slot is not None and other > at:
                    high = min(high, slot + at - other)
        return [slot for slot in (_COLOR, _MATERIAL, _SIZE) if low <= slot <= high]

    for word in sorted(places.keys() - nouns, key=lambda word: (len(free(word)), -len(places[word]), word)):
        if options := free(word):
            slots[word] = options[0]
    return slots


def _stated(terms: Sequence[_Term], slots: dict[str, int]) -> dict[int, str]:
    """A phrase's value for each attribute. A word without a slot becomes part of the term after it."""
    stated: dict[int, str] = {}
    loose: list[str] = []
    for term in terms[:-1]:
        slot = slots.get(term.text, term.slot)
        if slot is None:
            loose.append(term.text)
        else:
            stated[slot] = " ".join([*loose, term.text]) if loose else term.value or term.text
            loose = []
    noun = terms[-1]
    if noun.slot == _SHAPE and not loose:  # Its value is None for "object".
        return stated | ({_SHAPE: noun.value} if noun.value else {})
    text = " ".join([*loose, noun.text])
    words = text.split()
    return stated | {_SHAPE: text} if len(words) <= _LONGEST_NOUN and can_be_noun(words, is_counted=False) else {}
