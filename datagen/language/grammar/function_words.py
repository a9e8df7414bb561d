"""The roles that a term can play in a sentence, and the terms that are the same in every world."""

from enum import Enum, auto
from typing import Any

from datagen.language.synonyms import terms


class Role(Enum):
    # From the vocabulary. The value of the first is {attribute: value}; that of the others is a predicate's name.
    ATTRIBUTE = auto()
    RELATION = auto()
    SIDE = auto()
    ITS_SIDE = auto()
    THEIR_SIDE = auto()
    SIDE_NOUN = auto()
    MUTUAL = auto()
    GROUP = auto()
    GROUPED = auto()
    ORDER = auto()
    BETWEEN = auto()
    # In noun phrases.
    PLURAL = auto()
    LOOSE = auto()  # Marks a loose synonym.
    DETERMINER = auto()
    QUANTIFIER = auto()
    NUMBER = auto()
    ORDINAL = auto()
    OTHER = auto()
    ONE = auto()
    PRONOUN = auto()
    RECIPROCAL = auto()
    OF = auto()
    GENITIVE = auto()
    MADE_OF = auto()
    SUFFIX = auto()
    # In clauses.
    VERB = auto()  # Its value is "singular", "plural", "modal" or "participle".
    HAVE = auto()
    WITH = auto()
    TO = auto()
    MIDDLE = auto()
    PRESENT = auto()
    RELATIVE = auto()
    NOT = auto()
    NEITHER = auto()
    EITHER = auto()
    ADVERB = auto()
    DEGREE = auto()
    OPENER = auto()
    ADD = auto()
    MAKE = auto()
    SO_IS = auto()
    CONJUNCTION = auto()
    PUNCTUATION = auto()  # Its value is how strongly it separates.


COMMA, SEMICOLON, FULL_STOP = 1, 2, 3
GENERIC_NOUNS = terms("object, thing, item, shape")

_PICTURES = [
    f"{article} {adjective} {noun}"
    for article in terms("a, an, the, this, ")
    for adjective in terms("3d, simple, rendered, ")
    for noun in terms("picture, image, photo, photograph, scene, render, rendering, drawing, illustration, view")
] + list(terms("a room, a living room, the room, a painting, a shot, a close up, an arrangement, a composition"))
_SHOWING = terms("of, with, showing, shows, containing, contains, has, depicting, depicts, featuring, where, in which")
_OPENERS = terms(
    """there is, there 's, there are, there should be, there must be, there sits, there stands, there lies,
    there exists, let there be, here is, here 's, here are, it shows, put, place, move, position, set, arrange,
    draw, paint, show, show me, display, render, generate, create, produce, make, make me, build, give me, take,
    start with, imagine, i want, i need, i would like, i 'd like, to see, i see, we see, you see, you can see,
    we can see, we have, i have, can you, could you"""
)
_ADVERBS = terms(
    """also, too, as well, then, finally, additionally, in addition, furthermore, moreover, meanwhile, in turn,
    itself, please, somewhere, in order, in that order, in this order, still, now, in the picture, in this picture,
    in the image, in this image, in the photo, in this photo, in the scene, in this scene"""
)
_PLACING = terms("sit, stand, lie, lay, rest, appear, stay, remain, float, hover, balance, hide")
_PARTICIPLES = terms(
    """be, being, sitting, standing, lying, laying, resting, floating, hovering, balancing, hiding, placed,
    positioned, located, situated, set, put, sat, laid, perched, balanced, tucked, arranged, sandwiched, wedged,
    found, seen"""
)
_ATTRIBUTE_NAMES = terms("color, colour, size, material")

FUNCTION_WORDS: list[tuple[Role, Any, tuple[str, ...]]] = [
    (Role.DETERMINER, "a", terms("a, an")),
    (Role.DETERMINER, "the", terms("the, this, that, these, those, the same, that same")),
    (Role.DETERMINER, "another", terms("another, yet another")),
    (Role.QUANTIFIER, "both", ("both",)),
    (Role.QUANTIFIER, "all", ("all",)),
    (Role.QUANTIFIER, "each", ("each of",)),
    (Role.NUMBER, 1, terms("single, exactly one")),
    (Role.NUMBER, 2, terms("pair of, couple of")),
    (Role.ORDINAL, 1, ("former",)),
    (Role.ORDINAL, 2, ("latter",)),
    (Role.OTHER, True, terms("other, others, more, additional, different")),
    (Role.ONE, True, terms("one, ones")),
    (Role.PLURAL, True, terms("ones, others")),
    (Role.PRONOUN, "it", ("it", *(f"its {name}" for name in _ATTRIBUTE_NAMES))),
    (Role.PRONOUN, "they", terms("they, them")),
    (Role.RECIPROCAL, True, terms("each other, one another")),
    (Role.OF, True, ("of",)),
    (Role.GENITIVE, True, ("'s",)),
    (Role.MADE_OF, True, terms("of, in, made of, made out of, made from, colored, coloured, painted")),
    (Role.MADE_OF, True, tuple(f"whose {name} is" for name in _ATTRIBUTE_NAMES)),
    (Role.SUFFIX, True, terms("colored, coloured, sized, shaped, in color, in colour, in size")),
    (Role.VERB, "singular", (*terms("is, 's, was, does, has been, goes"), *(f"{verb}s" for verb in _PLACING))),
    (Role.VERB, "singular", tuple(f"'s {name} is" for name in _ATTRIBUTE_NAMES)),
    (Role.VERB, "plural", (*terms("are, 're, were, do, have been, go"), *_PLACING)),
    (Role.VERB, "modal", terms("should, must, will, can be, has to, have to, needs to, need to")),
    (Role.VERB, "participle", _PARTICIPLES),
    (Role.HAVE, "singular", ("has",)),
    (Role.HAVE, "plural", ("have",)),
    (Role.WITH, True, terms("with, having")),
    (Role.TO, True, terms("to, on, at")),
    (Role.MIDDLE, True, terms("in the middle, in the center, in the centre, at the center, at the centre, in between")),
    (Role.PRESENT, True, terms("shown, visible, present")),
    (Role.RELATIVE, True, terms("that, which")),
    (Role.NOT, True, terms("not, never, nowhere")),
    (Role.NEITHER, True, ("neither",)),
    (Role.EITHER, True, ("either",)),
    (Role.ADVERB, True, _ADVERBS),
    (Role.DEGREE, True, terms("directly, immediately, just, slightly, right, very, quite, much, a bit, a lot")),
    (Role.OPENER, True, (*_OPENERS, *(f"{picture} {link}" for picture in _PICTURES for link in _SHOWING))),
    (Role.OPENER, True, tuple(f"the {name} of" for name in _ATTRIBUTE_NAMES)),
    (Role.ADD, True, ("add",)),
    (Role.MAKE, True, ("make",)),
    (Role.SO_IS, True, terms("so is, so are, so does, so do, as is, as are")),
    (Role.CONJUNCTION, "and", terms("and, &, plus, as well as, along with, together with")),
    (Role.CONJUNCTION, "but", terms("but, while, whereas, yet, where, so that, such that")),
    (Role.CONJUNCTION, "or", terms("or, or else")),
    (Role.CONJUNCTION, "nor", ("nor",)),
    (Role.PUNCTUATION, COMMA, (",", "(", ")", "\N{EM DASH}", "\N{EN DASH}")),
    (Role.PUNCTUATION, SEMICOLON, (";", ":")),
    (Role.PUNCTUATION, FULL_STOP, (".", "!", "?", "\n")),
]
