"""Other English words for a vocabulary's attributes and predicates. A world's own words win over all of these."""

from typing import NamedTuple


def terms(text: str) -> tuple[str, ...]:
    """The entries of a list that is written with commas."""
    return tuple(" ".join(each.split()) for each in text.split(","))


# Generated questions use these too, so a change here changes the questions of a seed.
SYNONYMS = {
    "sphere": ["ball"],
    "cube": ["block"],
    "large": ["big"],
    "small": ["tiny", "little"],
    "metal": ["shiny", "metallic"],
    "rubber": ["matte"],
    "gray": ["grey"],
    "sofa": ["couch"],
    "coffee table": ["table"],
    "bottom cabinet": ["cabinet"],
    "garden walnut": ["walnut"],
    "wood": ["wooden"],
}

# These are only read. They are loose, so where any noun is allowed, a "box" stays a box.
LOOSE_SYNONYMS = {
    "sphere": terms("orb, globe, spherical, round"),
    "cube": terms("box, cubic, cubical"),
    "cylinder": terms("tube, cylindrical"),
    "large": terms("huge, giant, great big, enormous, massive, gigantic"),
    "small": terms("mini, miniature, teeny, teensy, teeny tiny, itty bitty, petite"),
    "metal": terms("steel, chrome, glossy, reflective, polished, gleaming, shining, lustrous"),
    "rubber": terms("matt, dull, rubbery, non shiny, non reflective, non metallic, nonmetallic"),
    "purple": terms("violet"),
    "cyan": terms("turquoise, teal, aqua"),
    "sofa": terms("settee"),
    "bottom cabinet": terms("cupboard"),
    "fabric": terms("cloth"),
    "truck": terms("lorry"),
    "mug": terms("cup"),
}


class Wording(NamedTuple):
    """More ways to use a predicate, besides the phrasings in its record."""

    relations: tuple[str, ...] = ()  # "a cube ... a sphere"
    variants: tuple[str, ...] = ()  # Likewise, but `relc words` does not list them. Some are not good English.
    verbs: tuple[str, ...] = ()  # Likewise, in the plural: "two sofas face a table".
    sides: tuple[str, ...] = ()  # With no object: "a cube on the left".
    side_nouns: tuple[str, ...] = ()  # "to its ...", "on the cube's ..."
    side_adjectives: tuple[str, ...] = ()  # "the ... one"
    comparatives: tuple[str, ...] = ()  # "a cube behind a ... sphere"
    mutual: tuple[str, ...] = ()  # "two cubes side by side"
    groups: tuple[str, ...] = ()  # "a row of three cubes"
    grouped: tuple[str, ...] = ()  # "three cubes in a row"
    orders: tuple[str, ...] = ()  # Each object of the list bears the relation to the next.
    between: tuple[str, ...] = ()  # Between two objects, along this predicate's axis.


def _lateral(side: str, other: str) -> Wording:
    nouns = (side, f"{side} side", f"{side} hand side")
    sides = tuple(f"{lead} the {noun}" for lead in ("on", "to", "at", "off to", "towards", "toward") for noun in nouns)
    further = (f"{more} {the}{side} than" for more in ("further", "farther", "more") for the in ("", "to the "))
    # As people write who leave out articles, or whose own language has another preposition.
    loose = tuple(f"{lead} {noun}" for lead in ("", "on", "to", "at", "in", "in the") for noun in nouns)
    near = (f"{lead} {side}" for lead in terms("on the immediate, to the immediate, over on the, over to the"))
    links = terms("relative to, with respect to, compared to")
    relative = (f"{lead} the {noun} {link}" for lead in ("on", "to") for noun in nouns for link in links)
    others = (f"{each} {link}" for each in (*sides, *loose, *near, f"the {side}") for link in ("of", "from"))
    return Wording(
        relations=(*(f"{each} of" for each in sides), *further),
        variants=(*others, *relative, f"{side} to", f"{side}ward of"),
        sides=(*sides, *loose),
        side_nouns=nouns,
        side_adjectives=(side, f"{side} hand", f"{side}most"),
        orders=(f"from {side} to {other}", f"{side} to {other}"),
    )


def _sized(*forms: tuple[str, str], opposites: tuple[str, ...]) -> Wording:
    """From adjectives with their comparatives."""
    comparatives = tuple(more for _, more in forms)
    # Never alone, since "two more small cubes" compares nothing.
    periphrastic = (f"more {each}" for form in forms for each in form)
    denials = (f"not {lead} {each} as" for lead in ("as", "so") for each in opposites)
    links = terms("compared to, compared with, relative to, in comparison to, in comparison with")
    than = (
        f"{more} {link}"
        for more in (*comparatives, *periphrastic)
        for link in ("than", "in size than", "then", "as", "from", *links)
    )
    sides = (f"the {more}{end}" for more in comparatives for end in (" one", " of the two", " of them", " object"))
    return Wording(
        relations=tuple(f"{more} than" for more in comparatives),
        variants=(*than, *denials, *(f"{plain} {link}" for plain, _ in forms for link in links)),
        sides=(*comparatives, *sides),
        comparatives=comparatives,
    )


def _to_the_camera(*comparisons: str) -> tuple[str, ...]:
    return tuple(f"{each} {whom} than" for each in comparisons for whom in terms("the camera, the viewer, camera, us"))


def _stacked(phrasings: str) -> tuple[str, ...]:
    return tuple(f"{verb}{each}" for verb in ("", "stacked ", "piled ") for each in terms(phrasings))


BETWEEN = terms(
    """between, in between, inbetween, in the middle of, in middle of, in the middle between, midway between,
    halfway between, flanked by, flanked on either side by, flanked on both sides by"""
)
AROUND = terms("flank, flanking, on either side of, on opposite sides of, on both sides of")
EACH_SIDE = tuple(f"on {each}{of}" for each in terms("each side, either side, both sides") for of in ("", " of"))
_LARGER = _sized(("big", "bigger"), ("large", "larger"), opposites=terms("small, little"))

_NEAR = Wording(
    relations=terms(
        """near, near to, next to, close to, beside, by, adjacent to, alongside, nearby, close by, near by, near of,
        near from, close from, close with, nearby to, beside of, in proximity to, in close proximity to,
        in the vicinity of, neighboring, neighbouring, side by side with"""
    ),
    sides=terms("nearby, close by"),
    mutual=terms("side by side, close together, near together, adjacent, in close proximity"),
)

# By a phrasing that the predicate's record has.
WORDINGS = {
    "left of": _lateral("left", "right")._replace(
        groups=terms("a row of, a line of, line up"), grouped=terms("in a row, in a line, lined up")
    ),
    "right of": _lateral("right", "left"),
    "in front of": Wording(
        relations=(
            *terms("infront of, in the front of, to the front of, ahead of, before, at the front of, front of"),
            *terms(
                "in front from, in front to, at front of, in front side of, further forward than, farther forward than"
            ),
            *_to_the_camera("closer to", "nearer to", "nearer"),
        ),
        sides=terms("in front, in the front, at the front, up front, in the foreground, in foreground, infront"),
        side_adjectives=terms("front, frontmost"),
        orders=terms("from front to back, front to back"),
    ),
    "behind": Wording(
        relations=(
            *terms("in the back of, at the back of, to the back of, to the rear of, hidden behind, at the rear of"),
            *terms(
                "farther back than, further back than, behind of, behind from, in behind, at back of, in back side of"
            ),
            *_to_the_camera("farther from", "further from", "farther away from", "further away from"),
        ),
        sides=terms(
            """behind, in back, in the back, at the back, at the rear, in the background, in background, further back,
            farther back"""
        ),
        side_adjectives=terms("back, rear"),
        orders=terms("from back to front, back to front"),
    ),
    "above": Wording(
        relations=_stacked(
            "above, on top of, on, over, atop, upon, onto, on the top of, atop of, ontop of, above of, on top from"
        ),
        side_adjectives=terms("top, upper, topmost"),
        sides=terms("above, on top, on the top, at the top, stacked on top"),
        groups=terms("a stack of, a tower of, a pile of, a column of, stack, stack up"),
        grouped=terms(
            "stacked, stacked up, piled up, in a stack, in a tower, in a pile, into a tower, "
            "stacked one on top of the other, stacked one on top of another, stacked one above the other"
        ),
        orders=terms("from top to bottom, top to bottom, from the top down"),
        between=terms("stacked between, stacked in between"),
    ),
    "below": Wording(
        relations=(
            *_stacked("below, under, beneath, underneath, below of, under of, underneath of"),
            *terms("supporting, holding up, topped with, topped by"),
        ),
        verbs=terms("support, hold up, carry"),
        sides=terms("below, beneath, underneath, at the bottom, on the bottom, at the base, on bottom, at bottom"),
        side_adjectives=terms("bottom, lower"),
        orders=terms("from bottom to top, bottom to top, from the bottom up"),
    ),
    "near": _NEAR,
    "next to": _NEAR,
    "far from": Wording(
        relations=terms(
            """far away from, away from, distant from, a long way from, far apart from, far off from, far of, far to,
            a long way away from, well away from, at a distance from, a long distance from, at a great distance from"""
        ),
        sides=("far away",),
        mutual=("far apart",),
    ),
    "larger than": _LARGER,
    "bigger than": _LARGER,
    "smaller than": _sized(
        ("tiny", "tinier"), ("small", "smaller"), ("little", "littler"), opposites=terms("big, large")
    ),
    "facing": Wording(
        relations=terms(
            "facing toward, facing towards, turned toward, turned towards, turned to face, pointing at, "
            "pointing toward, pointing towards, looking at, oriented toward, oriented towards"
        ),
        verbs=terms("face, face toward, face towards, point at, point toward, point towards, look at"),
    ),
}
