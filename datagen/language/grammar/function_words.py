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
    AROUND = auto()
    EACH_SIDE = auto()
    COMPARATIVE = auto()  # "A bigger cube". Its value is the relation of something else to that cube.
    MEMBER_AT = auto()  # "The left one". Its value is the roles of "on the left".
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
    SAME = auto()  # "Of the same color". Its value is the attribute.
    # In clauses.
    VERB = auto()  # Its value is "singular", "plural", "modal" or "participle".
    HAVE = auto()
    WITH = auto()
    TO = auto()
    MIDDLE = auto()
    PRESENT = auto()
    RESPECTIVELY = auto()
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

_RECEIVING = terms("have, get, see, please have, please get, please see")
_OPENERS = terms(
    """there is, there 's, there are, there should be, there must be, there sits, there stands, there lies,
    there exists, let there be, here is, here 's, here are, it shows, put, place, move, position, set, arrange, draw,
    paint, show, display, render, generate, create, produce, make, build, take, start with,
    imagine, i want, i need, i would like, i 'd like, to see, i see, we see, you see, you can see, we can see,
    we have, i have, theres, there have, there has, there exist, there needs to be, there will be, heres, depict,
    illustrate, visualize, visualise, construct, assemble, compose, include, consider, keep, make sure,
    make sure that, ensure, ensure that, let, let 's, lets, let us, let me see, let me have, you to, to have, to get,
    please to, i put, i placed, i stacked, i built, i made, i drew, i got, i have got, i've got, i am looking for,
    i'm looking for, i would love, i 'd love, i can see, one can see, we want, we need, we observe, we place,
    i wanna see, gimme, how about, what about, is it possible to, need, want,
    begin with, lay out, i am wanting, exists, here we see, here we have"""
)
_REQUESTS = (
    *(f"{modal} {who}" for modal in terms("can, could, would, will") for who in ("you", "u")),
    *(f"{modal} {who} {verb}" for modal in terms("can, could, may") for who in ("i", "we") for verb in _RECEIVING),
    *(f"{verb} {whom}" for verb in terms("draw, paint, give, show, make, build, render, get") for whom in ("me", "us")),
)
_ADVERBS = terms(
    """also, too, as well, then, finally, additionally, in addition, furthermore, moreover, meanwhile, in turn,
    itself, please, somewhere, in order, in that order, in this order, still, now, in the picture, in this picture,
    in the image, in this image, in the photo, in this photo, in the scene, in this scene, in picture, in image,
    on the picture, on this picture, on the image, on the photo, kindly, pls, plz, thanks, thank you, thx, for me, ok,
    okay, hi, hello, hey, lastly, after that, afterwards, at the same time, in total, altogether,
    as seen from the camera, seen from the front, viewed from the front, looking from the front,
    from the viewer 's perspective"""
)
_DEGREES = terms(
    """directly, immediately, just, slightly, right, very, quite, much, a bit, a lot, a little bit, really, way,
    somewhat, noticeably, visibly, clearly, considerably, significantly, substantially, exactly, precisely, squarely,
    neatly, carefully, gently, fairly, extremely, super, so, all the way"""
)
_PLACING = terms("sit, stand, lie, lay, rest, appear, stay, remain, float, hover, balance, hide")
_PARTICIPLES = terms(
    """be, being, sitting, standing, lying, laying, resting, floating, hovering, balancing, hiding, placed,
    positioned, located, situated, set, put, sat, laid, perched, balanced, tucked, arranged, sandwiched, wedged,
    found, seen, staying, kept, stood, rested, depicted, pictured, appearing"""
)
_CENTERS = terms("in the middle, in middle, in the center, in the centre, at the center, at the centre")
_ATTRIBUTE_NAMES = terms("color, colour, size, material")


def _of_the_same(attribute: str) -> tuple[str, ...]:
    return tuple(f"{lead} the same {attribute}" for lead in terms("of, in, with, made of"))


FUNCTION_WORDS: list[tuple[Role, Any, tuple[str, ...]]] = [
    (Role.DETERMINER, "a", terms("a, an")),
    (Role.DETERMINER, "the", terms("the, this, that, these, those, the same, that same, my, our")),
    (Role.DETERMINER, "another", terms("another, yet another")),
    (Role.QUANTIFIER, "both", ("both",)),
    (Role.QUANTIFIER, "all", ("all",)),
    (Role.QUANTIFIER, "each", ("each of",)),
    (Role.NUMBER, 1, terms("single, exactly one")),
    (Role.NUMBER, 2, terms("pair of, couple of")),
    (Role.NUMBER, 3, ("trio of",)),
    (Role.ORDINAL, 1, ("former",)),
    (Role.ORDINAL, 2, ("latter",)),
    (Role.OTHER, True, terms("other, others, more, additional, different")),
    (Role.ONE, True, terms("one, ones")),
    (Role.PLURAL, True, terms("ones, others")),
    (Role.PRONOUN, "it", ("it", *(f"its {name}" for name in _ATTRIBUTE_NAMES))),
    (Role.PRONOUN, "they", terms("they, them, them both, them all")),
    (Role.RECIPROCAL, True, terms("each other, one another")),
    (Role.OF, True, ("of",)),
    (Role.GENITIVE, True, ("'s",)),
    (
        Role.MADE_OF,
        True,
        terms("of, in, made of, made out of, made from, made with, composed of, colored, coloured, painted"),
    ),
    (Role.MADE_OF, True, tuple(f"{lead} {name} is" for name in _ATTRIBUTE_NAMES for lead in ("whose", "which"))),
    (Role.SUFFIX, True, terms("colored, coloured, sized, shaped, in color, in colour, in size")),
    *((Role.SAME, name.replace("colour", "color"), _of_the_same(name)) for name in (*_ATTRIBUTE_NAMES, "shape")),
    (Role.VERB, "singular", (*terms("is, 's, was, does, has been, goes"), *(f"{verb}s" for verb in _PLACING))),
    (Role.VERB, "singular", tuple(f"'s {name} is" for name in _ATTRIBUTE_NAMES)),
    (Role.VERB, "plural", (*terms("are, 're, were, do, have been, go, exist"), *_PLACING)),
    (Role.VERB, "modal", terms("should, must, will, can be, has to, have to, needs to, need to")),
    (Role.VERB, "modal", terms("shall, ought to, is supposed to, to be, to sit, to stand, to lie, to rest")),
    (Role.VERB, "participle", _PARTICIPLES),
    (Role.HAVE, "singular", ("has",)),
    (Role.HAVE, "plural", ("have",)),
    (Role.WITH, True, terms("with, having, w/, w")),
    (Role.TO, True, terms("to, on, at")),
    (Role.MIDDLE, True, (*_CENTERS, "in between")),
    (Role.MEMBER_AT, {Role.MIDDLE: True}, terms("the middle one, the center one, the centre one")),
    (Role.PRESENT, True, terms("shown, visible, present")),
    (Role.RELATIVE, True, terms("that, which, who")),
    (Role.NOT, True, terms("not, never, nowhere, anywhere but, anywhere except")),
    (Role.NEITHER, True, ("neither",)),
    (Role.EITHER, True, ("either",)),
    (Role.RESPECTIVELY, True, ("respectively", ", respectively")),
    (Role.ADVERB, True, _ADVERBS),
    (Role.DEGREE, True, _DEGREES),
    (Role.OPENER, True, (*_OPENERS, *_REQUESTS)),
    (Role.OPENER, True, tuple(f"{the}{name} of" for name in _ATTRIBUTE_NAMES for the in ("the ", ""))),
    (Role.ADD, True, ("add",)),
    (Role.MAKE, True, ("make",)),
    (Role.SO_IS, True, terms("so is, so are, so does, so do, as is, as are")),
    (Role.CONJUNCTION, "and", terms("and, &, +, plus, as well as, along with, together with")),
    (Role.CONJUNCTION, "but", terms("but, while, whereas, yet, where, so that, such that, so, though, although")),
    (Role.CONJUNCTION, "or", terms("or, or else, or alternatively")),
    (Role.CONJUNCTION, "nor", ("nor",)),
    (Role.PUNCTUATION, COMMA, (",", "(", ")", "\N{EM DASH}", "\N{EN DASH}")),
    (Role.PUNCTUATION, SEMICOLON, (";", ":")),
    (Role.PUNCTUATION, FULL_STOP, (".", "!", "?", "\n")),
]
