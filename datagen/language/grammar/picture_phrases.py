"""Openers such as "a computer-generated picture that shows". They combine in too many ways to list as terms."""

import re

from datagen.language.synonyms import terms

_ARTICLES = terms("a, an, the, this, my, our")
_ADJECTIVES = terms(
    """3d, 3 d, simple, rendered, computer generated, computer, synthetic, digital, realistic, photorealistic, minimal,
    minimalist, studio, nice, new, test, target, final, following, resulting, generated, close up"""
)
_NOUNS = terms(
    """picture, pic, image, img, photo, photograph, scene, render, rendering, drawing, illustration, view, shot,
    snapshot, close up, closeup, arrangement, composition, configuration, layout, setup, stimulus, still life"""
)
# Where any noun is allowed, these are more likely objects, unless they have this article.
_FIXED = terms("a room, a living room, the room, a painting")
_DISPLAYS = terms("figure, display, sample, example, frame, diagram")  # Likewise, unless they show something.
_VERBS = terms("show, contain, depict, feature, include, comprise, display, present")
_LINKS = (
    *terms("of, with, where, in which, such that, has, is of, consists of, consisting of, composed of, made up of"),
    *terms("is composed of, is made up of, showing, containing, depicting, featuring, including, comprising"),
    *(f"{verb}s" for verb in _VERBS),
    *(f"{modal} {verb}" for modal in ("should", "must", "to") for verb in (*_VERBS, "have", "consist of")),
)
_LONGEST = 12  # In words.


def _any(options: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(sorted(options, key=len, reverse=True))})"


_PICTURE = rf"(?:(?:{_any(_ARTICLES)} )?(?:{_any(_ADJECTIVES)} ){{0,3}}{_any(_NOUNS)}|{_any(_FIXED)})"
_DISPLAY = rf"(?:(?:the|this) {_any(_DISPLAYS)} (?:shows|depicts|contains)|in this {_any(_DISPLAYS)})"
_WITHIN = rf"in (?:the|this) (?:{_any(_ADJECTIVES)} ){{1,3}}{_any(_NOUNS)}"
_OPENER = re.compile(rf"(?:{_PICTURE} (?:(?:that |which )?{_any(_LINKS)}|:)|{_DISPLAY}|{_WITHIN})(?= |$)")
WORDS = frozenset(word for text in ("in", *_ARTICLES, *_ADJECTIVES, *_NOUNS, *_FIXED, *_LINKS) for word in text.split())


def opener_at(words: tuple[str, ...], start: int) -> tuple[str, ...]:
    """The words of such an opener, or none."""
    found = words[start] in WORDS and _OPENER.match(" ".join(words[start : start + _LONGEST]))
    return tuple(found[0].split(" ")) if found else ()
