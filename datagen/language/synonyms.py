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
    "large": terms("huge, giant, enormous, massive, gigantic"),
    "small": terms("mini, miniature"),
    "metal": terms("steel, chrome, glossy, reflective, polished"),
    "rubber": terms("matt, dull, rubbery"),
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
    verbs: tuple[str, ...] = ()  # Likewise, in the plural: "two sofas face a table".
    sides: tuple[str, ...] = ()  # With no object: "a cube on the left".
    side_nouns: tuple[str, ...] = ()  # "to its ...", "on the cube's ..."
    mutual: tuple[str, ...] = ()  # "two cubes side by side"
    groups: tuple[str, ...] = ()  # "a row of three cubes"
    grouped: tuple[str, ...] = ()  # "three cubes in a row"
    orders: tuple[str, ...] = ()  # Each object of the list bears the relation to the next.
    between: tuple[str, ...] = ()  # Between two objects, along this predicate's axis.


def _lateral(side: str, other: str) -> Wording:
    nouns = (side, f"{side} side", f"{side} hand side")
    sides = tuple(f"{lead} the {noun}" for lead in ("on", "to", "at", "off to", "towards", "toward") for noun in nouns)
    further = (f"{more} {the}{side} than" for more in ("further", "farther", "more") for the in ("", "to the "))
    return Wording(
        relations=(*(f"{each} of" for each in sides), f"to {side} of", f"{side} to", f"{side} from", *further),
        sides=sides,
        side_nouns=nouns,
        orders=(f"from {side} to {other}", f"{side} to {other}"),
    )


def _stacked(phrasings: str) -> tuple[str, ...]:
    return tuple(f"{verb}{each}" for verb in ("", "stacked ", "piled ") for each in terms(phrasings))


BETWEEN = terms("between, in between, in the middle of, midway between, halfway between, flanked by")

_NEAR = Wording(
    relations=terms("near, near to, next to, close to, beside, by, adjacent to, alongside, nearby, close by"),
    sides=terms("nearby, close by"),
    mutual=terms("side by side, close together, near together, adjacent"),
)

# By a phrasing that the predicate's record has.
WORDINGS = {
    "left of": _lateral("left", "right")._replace(
        groups=terms("a row of, a line of, line up"), grouped=terms("in a row, in a line, lined up")
    ),
    "right of": _lateral("right", "left"),
    "in front of": Wording(
        relations=terms("infront of, in the front of, to the front of, ahead of, before, closer to the camera than"),
        sides=terms("in front, in the front, at the front, up front, in the foreground"),
        orders=terms("from front to back, front to back"),
    ),
    "behind": Wording(
        relations=terms(
            """in the back of, at the back of, to the back of, to the rear of, hidden behind, farther back than,
            further back than, farther from the camera than, further from the camera than"""
        ),
        sides=terms("behind, in back, in the back, at the back, at the rear, in the background"),
        orders=terms("from back to front, back to front"),
    ),
    "above": Wording(
        relations=_stacked("above, on top of, on, over, atop, upon, onto, on the top of, atop of, ontop of"),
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
            *_stacked("below, under, beneath, underneath"),
            *terms("supporting, holding up, topped with, topped by"),
        ),
        verbs=terms("support, hold up, carry"),
        sides=terms("below, beneath, underneath, at the bottom, on the bottom, at the base"),
        orders=terms("from bottom to top, bottom to top, from the bottom up"),
    ),
    "near": _NEAR,
    "next to": _NEAR,
    "far from": Wording(
        relations=terms("far away from, away from, distant from, a long way from"),
        sides=("far away",),
        mutual=("far apart",),
    ),
    "larger than": Wording(relations=("bigger than",)),
    "bigger than": Wording(relations=("larger than",)),
    "smaller than": Wording(relations=("tinier than",)),
    "facing": Wording(
        relations=terms(
            "facing toward, facing towards, turned toward, turned towards, turned to face, pointing at, "
            "pointing toward, pointing towards, looking at, oriented toward, oriented towards"
        ),
        verbs=terms("face, face toward, face towards, point at, point toward, point towards, look at"),
    ),
}
