"""The English that importers know beforehand. Anything else is learned from the captions themselves."""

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
ALSO_NOUNS = _set("orange lime violet lavender glass brick stone paper iron marble cloth giant miniature")
