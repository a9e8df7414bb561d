"""Whether words that no vocabulary knows can be one noun, such as "stop sign", and not "dogs playing".

There is no dictionary, so this goes by closed word classes and by endings. In doubt, the answer is no.
"""

import re
from collections.abc import Sequence

from datagen.language.inflection import singular
from datagen.language.synonyms import terms

_NEVER_IN_A_NOUN = frozenset(
    terms("""about, across, after, against, along, among, around, as, at, away, before, beyond, by, down, during, for,
    from, in, inside, into, off, onto, out, outside, past, than, through, to, toward, towards, up, upon, via, within,
    without, near, next, beside, far, close, above, below, behind, under, over, on, between, apart, together, here,
    there, now, again, almost, quite, so, if, because, when, how, what, who, whose, why, i, me, my, we, us, our, you,
    your, he, him, his, she, her, its, their, someone, something, nothing, everything, no, none, only, any, each, every,
    some, several, many, few, lots, most, am, been, had, did, could, would, may, might, ran, flew, stood, ate, held,
    hung, lay, slept, wore, rode, took, fell, asleep, alone""")
)
# Nouns, and first parts of compounds, that end like a verb or a plural.
_EXCEPTIONS = frozenset(
    terms("""building, painting, drawing, ceiling, railing, awning, clothing, earring, pudding, dumpling, duckling,
    icing, frosting, topping, bedding, crossing, dining, living, parking, cutting, washing, frying, sewing, wedding,
    rocking, shopping, swimming, sports, tennis, christmas, canvas, glasses, scissors, pants, jeans, shorts, skis,
    stairs, butterfly, dragonfly, jelly, lily, family, trolly, belly""")
)
_VERB_OR_ADVERB = re.compile(r".*[aeiouy].*(ing|[^e]ed|ly)")


def can_be_noun(words: Sequence[str], is_counted: bool) -> bool:
    """`is_counted` says that a number above one stands before the words."""
    if not _NEVER_IN_A_NOUN.isdisjoint(words):
        return False
    *modifiers, last = words
    if any(_looks_plural(word) for word in modifiers) or any(map(_looks_like_verb, words[1:])):
        return False
    # "Two dogs play" has no plural at its end, and "a dog runs" has one too many.
    return not modifiers or is_counted == _looks_plural(last) or last in _EXCEPTIONS


def _looks_plural(word: str) -> bool:
    return singular(word) != word and word not in _EXCEPTIONS


def _looks_like_verb(word: str) -> bool:
    return bool(_VERB_OR_ADVERB.fullmatch(word)) and word not in _EXCEPTIONS
