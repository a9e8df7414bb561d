"""The English that importers know beforehand. Anything else is learned from the captions themselves."""

import re
from collections.abc import Sequence

from datagen.core.predicates import Predicate
from datagen.core.vocabulary import CLEVR_WORDS, PREDICATES, Vocabulary


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _symmetric(name: str, *words: str) -> Predicate:
    return Predicate(name=name, words=words or (name,), inverse=name, mirrored=name)


def _comparative(name: str, inverse: str, *synonyms: str) -> Predicate:
    words = tuple(f"{word} than" for word in (name, *synonyms))
    return Predicate(name=name, words=words, inverse=inverse, mirrored=name, excludes=(inverse,), transitive=True)


# None has a rule: an imported set does not say how near "near" is.
COMMON_PREDICATES = (
    *map(_symmetric, ("near", "next to", "beside", "close to", "touching")),
    _symmetric("far", "far from", "far away from"),
    *(Predicate(name=name, words=(name,), mirrored=name) for name in ("in", "inside", "facing")),
    _comparative("larger", "smaller", "bigger"),
    _comparative("smaller", "larger"),
    _comparative("taller", "shorter"),
    _comparative("shorter", "taller"),
)
_SIZES = _set("small large medium huge giant enormous mini miniature tall short long")
_COLORS = _set(
    "black white gray red orange yellow green blue purple pink brown cyan magenta violet indigo teal turquoise beige "
    "tan maroon crimson scarlet navy lime lavender gold golden silver"
)
_MATERIALS = _set(
    "rubber metal wood plastic glass brick stone leather fabric ceramic porcelain marble concrete steel iron copper "
    "brass aluminum aluminium cardboard paper foam clay wicker velvet wool cotton cloth"
)
COMMON_WORDS = Vocabulary(
    CLEVR_WORDS.shapes,
    tuple(sorted(_SIZES)),
    tuple(sorted(_COLORS)),
    tuple(sorted(_MATERIALS)),
    (*PREDICATES, *(each.name for each in COMMON_PREDICATES)),
    COMMON_PREDICATES,
)
SHADES = _set("light dark pale bright deep")
ARTICLES = _set("a an the another")
FUNCTION_WORDS = ARTICLES | _set(
    "about above across after against along alongside amid among around at atop away before behind below beneath "
    "beside between beyond by down during for from in inside into near next of off on onto opposite out outside over "
    "past than through to toward towards under underneath up upon with within without "
    "and or but as while when where which who that whose not no is are was were be been has have had does do can will "
    "i you he she it we they his her its their my our your this these those there here each other "
    "some several many few both all any one two three four five six seven eight nine ten eleven twelve "
    "very just directly slightly together alone asleep sat stood lay ran held ate rode wore took made seen worn"
)
_INFLECTED = re.compile(r"\w*[aeiouy]\w*(ing|(?<!e)ed)|\w+(?<![siu])s|people|children|men|women")
_NOUNS_THAT_LOOK_INFLECTED = _set(
    "building painting ceiling railing drawing clothing earring pudding dumpling awning dining "
    "sports glasses scissors pants jeans shorts pliers headphones skis stairs lens canvas christmas"
)
_LONGEST_NOUN = 3  # In words.


def is_inflected(word: str) -> bool:
    """Whether it looks like a verb form or a plural: "playing", "parked", "sits", "dogs"."""
    return bool(_INFLECTED.fullmatch(word)) and word not in _NOUNS_THAT_LOOK_INFLECTED


def is_plain_noun(words: Sequence[str]) -> bool:
    """True of "coffee table", "sleeping cat" and "cup of tea", and false of "dog playing" and "dogs play"."""
    if "of" in words[1:-1]:
        at = words.index("of", 1)
        return len(words) <= _LONGEST_NOUN + 1 and is_plain_noun(words[:at]) and is_plain_noun(words[at + 1 :])
    if not 0 < len(words) <= _LONGEST_NOUN or any(word in FUNCTION_WORDS or not word[0].isalnum() for word in words):
        return False
    first, *others = words
    starts_with_plural = is_inflected(first) and not first.endswith(("ing", "ed"))
    return not first.isdigit() and not any(map(is_inflected, others)) and not (others and starts_with_plural)
