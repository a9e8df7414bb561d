"""The vocabulary of a list of captions: its predicates, its nouns, and the attribute that each adjective states."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from datagen.core.errors import RelcError
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.formats.english import ARTICLES, COMMON_WORDS, FUNCTION_WORDS, SHADES, is_inflected, is_plain_noun
from datagen.language.grammar.lexicon import Words, split_words
from datagen.language.open_words import attribute_terms, segments

_SIZE, _COLOR, _MATERIAL, _SHAPE = range(4)  # Places in ATTRIBUTES, which is the order of English.
_LONGEST_PREDICATE = 5  # In words.
_LINKS = ("is", "are", "that", "which", "not", "isn't")
_RARE = 0.05  # Of a word's uses. A few cut captions ("a cube left of a blue") do not make it a noun.


class _Term(NamedTuple):
    text: str
    slot: int | None = None  # Known beforehand, like `value`, which is the word that a synonym stands for.
    value: str | None = None


def learn_vocabulary(captions: Counter[str]) -> Vocabulary:
    """The attribute values and nouns that `captions` use, with the common predicates and any new ones.

    Words that are no plain noun phrase are left out, so that a caption with them does not parse.
    """
    known = COMMON_WORDS
    runs = [_runs(text, known) for text in captions]
    if new := _new_predicates(runs, known):
        known = replace(known, predicates=(*known.predicates, *new))
        runs = [_runs(text, known) for text in captions]
    counts: Counter[Words] = Counter()
    for own, count in zip(runs, captions.values(), strict=True):
        counts.update({words: count for words, is_phrase in own if is_phrase})
    known = _without_nouns(known, counts)
    phrases = _with_compounds([terms for words in counts if (terms := _terms(words, known))])
    slots = _slots(phrases)
    values: list[set[str]] = [set() for _ in ATTRIBUTES]
    for terms in phrases:
        for slot, value in _stated(terms, slots).items():
            values[slot].add(value)
    return replace(known, **{f"{name}s": tuple(sorted(own)) for name, own in zip(ATTRIBUTES, values, strict=True)})


def _runs(text: str, known: Vocabulary) -> list[tuple[Words, bool]]:
    """A caption's words in runs, and whether each names an object. "a large, red cube" is one."""
    try:
        found = list(segments(text, known))
    except RelcError:
        return []
    runs: list[tuple[Words, bool]] = []
    for words, is_phrase in found:
        if is_phrase and len(runs) > 1 and runs[-1][0] == (",",) and _ends_in_adjective(runs[-2][0], known):
            runs[-2:] = [(runs[-2][0] + words, True)]
        else:
            runs.append((words, is_phrase))
    return runs


def _ends_in_adjective(words: Words, known: Vocabulary) -> bool:
    return list(attribute_terms(words, known))[-1][1] not in (None, "shape")


def _new_predicates(captions: Sequence[list[tuple[Words, bool]]], known: Vocabulary) -> list[str]:
    """Unknown words that stand between a noun and an article, in at least two different captions."""
    stretches = [list(_between_articles(runs)) for runs in captions]
    nouns = {words[-1] for own in stretches for words, is_last in own if is_last and is_plain_noun(words[-2:])}
    counts: Counter[Words] = Counter()
    for own in stretches:
        counts.update({_predicate_in(words, nouns, known) for words, is_last in own if not is_last})
    return sorted(" ".join(words) for words, count in counts.items() if words and count > 1)


def _between_articles(runs: Sequence[tuple[Words, bool]]) -> Iterator[tuple[Words, bool]]:
    """The words from each article to the next, and whether they end their statement."""
    stretch: Words = ()
    for (words, is_phrase), (following, _) in itertools.pairwise([*runs, ((".",), False), ((".",), False)]):
        if words == ("the",) and following[-1] == "of":  # "to the north of"
            stretch += words
            continue
        for part in [words] if is_phrase or words[-1] not in ARTICLES else [words[:-1], words[-1:]]:
            is_article = len(part) == 1 and part[0] in ARTICLES
            if is_article or (not is_phrase and part and (part == ("and",) or not part[0][0].isalnum())):
                if stretch:
                    yield stretch, not is_article
                stretch = ()
            else:
                stretch += part


def _predicate_in(words: Words, nouns: Collection[str], known: Vocabulary) -> Words:
    """What follows the noun in "red cat is sitting on", or nothing if the grammar reads that already."""
    runs = _runs(" ".join(words), known)
    phrases = [own for own, is_phrase in runs if is_phrase]
    if not phrases or not runs[0][1]:
        return ()
    first = phrases[0]
    adjectives = max(
        (start for start, name, _ in attribute_terms(first, known) if name not in (None, "shape")), default=-1
    )
    starts = range(min(adjectives + 2, len(first)), len(first))
    start = next((at for at in starts if first[at] in FUNCTION_WORDS or is_inflected(first[at])), len(first))
    if start < len(first) or len(runs) == 1:  # As in "heavier than", it may begin before its first function word.
        last_noun = max((at for at in range(min(start, len(words) - 1)) if first[at] in nouns), default=None)
        if last_noun is not None and (start == len(first) or first[start] in FUNCTION_WORDS):
            start = last_noun + 1
    elif len(phrases) == 1:
        return ()
    predicate = tuple(itertools.dropwhile(_LINKS.__contains__, words[start:]))
    is_plain = all(word.isalpha() for word in predicate) and predicate != ("of",)
    return predicate if is_plain and len(predicate) <= _LONGEST_PREDICATE else ()


def _without_nouns(known: Vocabulary, phrases: Counter[Words]) -> Vocabulary:
    """A word that names an object ("an orange") is no attribute, or a description would have two readings."""
    as_noun: Counter[str | None] = Counter()
    as_adjective: Counter[str | None] = Counter()
    for words, count in phrases.items():
        values = [value for _, _, value in attribute_terms(words, known)]
        as_adjective.update(dict.fromkeys(values[:-1], count))
        if all(values):
            as_noun[values[-1]] += count
    kept = {
        f"{name}s": tuple(word for word in known.values(name) if as_noun[word] <= _RARE * as_adjective[word])
        for name in ATTRIBUTES[:_SHAPE]
    }
    return replace(known, **kept)


def _terms(words: Words, known: Vocabulary) -> list[_Term]:
    """A phrase's known terms and unknown words, or none if it does not end in a plain noun."""
    found = list(attribute_terms(words, known))
    ends = [start for start, _, _ in found[1:]] + [len(words)]
    terms = [
        _Term(" ".join(words[start:end]), ATTRIBUTES.index(name) if name else None, value)
        for (start, name, value), end in zip(found, ends, strict=True)
    ]
    if terms[-1].slot not in (None, _SHAPE):  # "a wine glass", but not "a red".
        if len(terms) == 1 or terms[-2].slot is not None:
            return []
        terms[-1] = _Term(terms[-1].text)
    unknown = [term.text for term in terms if term.slot in (None, _SHAPE)]
    noun = split_words(
        " ".join(term.text for term in itertools.dropwhile(_is_adjective, terms) if not _is_adjective(term))
    )
    if not is_plain_noun(noun[-3:]) or any(
        word in FUNCTION_WORDS - {"of"} or not word[0].isalnum() for word in unknown
    ):
        return []
    if "of" in unknown[:-1]:  # All from "cup" on is the noun in "a red cup of green tea".
        at = max(0, [term.text for term in terms].index("of") - 1)
        terms[at:] = [_Term(" ".join(term.text for term in terms[at:]))]
    return terms


def _is_adjective(term: _Term) -> bool:
    return term.slot not in (None, _SHAPE)


def _with_compounds(phrases: Sequence[list[_Term]]) -> list[list[_Term]]:
    """Joins words that make one term: "dark red", and "coffee table" unless "coffee" describes other things too."""
    before: defaultdict[str, set[str]] = defaultdict(set)
    after: defaultdict[str, set[str]] = defaultdict(set)
    for terms in phrases:
        for first, second in itertools.pairwise(["", *(term.text for term in terms)]):
            before[second].add(first)
            after[first].add(second)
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
    return stated | {_SHAPE: text} if is_plain_noun(split_words(text)) else {}
