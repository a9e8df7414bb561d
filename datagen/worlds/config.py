"""What a world's TOML file can say."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from datagen.core.errors import require, require_choice, require_range
from datagen.core.geometry import RelationRules
from datagen.core.predicates import BUILT_IN
from datagen.core.scene import Vector
from datagen.core.vocabulary import ATTRIBUTES, PREDICATES, Vocabulary
from datagen.language.description import Phrase
from datagen.language.parser import split_words
from datagen.worlds.cameras import View
from datagen.worlds.relations import RelationConfig, predicate_records, shipped_fronts
from datagen.worlds.surroundings import SurroundingsConfig

MAX_OBJECTS = 64
Color = tuple[int, int, int]  # sRGB, 0 to 255.


def _require_color(key: str, color: Color) -> None:
    for channel in color:
        require_range(key, channel, 0, 255)


@dataclass(frozen=True)
class Material:
    metallic: float = 0.0
    roughness: float = 0.6
    specular: float = 0.3
    texture: Literal["none", "grain", "planks", "weave"] = "none"
    colors: tuple[str, ...] = ()  # The colours that it comes in. Empty: all.

    def __post_init__(self) -> None:
        for key in ("metallic", "roughness", "specular"):
            require_range(key, getattr(self, key), 0, 1)


@dataclass(frozen=True)
class Shape:
    designs: tuple[str, ...]  # Names of shipped designs, or mesh files. Each object draws one.
    scale: float = 1.0
    stretch: float = 0.0  # Each axis is scaled by up to this share, either way.
    up: Literal["y", "z"] = "y"  # The upward axis of mesh files.
    materials: tuple[str, ...] = ()  # The materials that it comes in. Empty: all.
    splits: tuple[Literal["train", "val", "test"], ...] = ("train", "val", "test")
    appearance: Literal["painted", "own"] = "painted"  # "own" keeps a mesh's materials and textures.
    color: str | None = None  # The one colour that it comes in. With its own appearance, only a word for it.
    unit: float | None = None  # With its own appearance: the length in the world of one unit of its files.

    def __post_init__(self) -> None:
        require(self.designs, "designs must name at least one design or mesh file.")
        require_range("scale", self.scale, 0.01, 100)
        require_range("stretch", self.stretch, 0, 0.9)
        require(not (self.is_own and self.materials), 'materials cannot be given with appearance = "own".')
        if self.unit is not None:
            require(self.is_own, 'unit needs appearance = "own". Other meshes are sized by scale.')
            require(self.unit > 0, "unit must be more than 0.")

    @property
    def is_own(self) -> bool:
        return self.appearance == "own"


@dataclass(frozen=True)
class Prop:
    """A fixed part of the stage. It has no label and is background in the mask."""

    design: str
    color: Color
    material: Material = Material()

    def __post_init__(self) -> None:
        _require_color("color", self.color)


@dataclass(frozen=True)
class Lamp:
    kind: Literal["sun", "area"]
    position: Vector
    power: float  # Watts for an area lamp; watts a square metre for a sun.
    size: float = 1.0  # The side of an area lamp; the width of a sun in degrees.
    color: Vector = (1.0, 1.0, 1.0)  # Linear.
    target: Vector = (0.0, 0.0, 0.0)
    jitter: float = 0.0

    def __post_init__(self) -> None:
        require(self.position != self.target, "position must differ from target.")
        require(min(self.power, self.size, self.jitter, *self.color) >= 0, "power, size, jitter, color cannot be < 0.")


@dataclass(frozen=True)
class Layout:
    area: tuple[float, float] = (2.5, 2.5)  # Centres lie within this of the origin, in x and y.
    gap: float = 0.2  # The least distance between two footprints.
    clearance: float = 0.0  # The least distance between two centres, both sideways and in depth.
    turn: tuple[float, float] = (0.0, 360.0)  # Degrees about the vertical.
    stack_share: float = 0.0  # The share of scenes with several objects that get a stack.
    stack_height: tuple[int, int] = (2, 3)
    stack_offset: float = 0.0  # How far an object may sit off the middle of the one below, in x and y.
    physics: Literal["none", "drop", "balance"] = "none"
    in_frame: bool = True  # Whether every object lies wholly inside the picture.
    min_visible: float = 0.5  # The share of an object's outline that others leave free.
    min_pixels: int = 40  # Pixels of every object on the mask, at 128 x 128.

    def __post_init__(self) -> None:
        for key in ("gap", "clearance", "stack_offset", "min_pixels"):
            require_range(key, getattr(self, key), 0, 10_000)
        for key in ("stack_share", "min_visible"):
            require_range(key, getattr(self, key), 0, 1)
        require(min(self.area) >= 0, "area cannot be negative.")
        require(self.turn[0] <= self.turn[1], "turn must be [least, most].")
        require(2 <= self.stack_height[0] <= self.stack_height[1], "stack_height must be [least, most], from 2 up.")
        require(self.physics != "drop" or not self.stack_share, "stack_share needs physics 'none' or 'balance'.")


@dataclass(frozen=True)
class Multires:
    """Traces the backdrop at a lower resolution than the objects. It suits a plain floor with soft shadows."""

    samples: int = 4  # Paths a pixel on objects.
    backdrop_samples: int = 8  # For each of the backdrop's larger pixels.
    backdrop_scale: float = 0.22

    def __post_init__(self) -> None:
        require_range("samples", self.samples, 1, 4096)
        require_range("backdrop_samples", self.backdrop_samples, 1, 4096)
        require_range("backdrop_scale", self.backdrop_scale, 0.1, 1)


@dataclass(frozen=True)
class WorldConfig:
    name: str
    shapes: dict[str, Shape]
    colors: dict[str, Color]
    camera: View
    lights: dict[str, Lamp]
    props: dict[str, Prop]
    sizes: dict[str, float] = field(default_factory=dict)  # A factor on each shape's scale.
    materials: dict[str, Material] = field(default_factory=dict)
    finish: Material = Material()  # The surface of objects in a world without materials.
    predicates: tuple[str, ...] = PREDICATES
    relations: dict[str, RelationConfig] = field(default_factory=dict)  # Further predicates.
    objects: tuple[int, int] = (1, 3)
    distinct_colors: bool = False
    hold_out: tuple[dict[str, str], ...] = ()  # Combinations that occur in every test scene and nowhere else.
    layout: Layout = Layout()
    rules: RelationRules = RelationRules()
    sky: Vector = (0.0, 0.0, 0.0)  # Linear light from all around.
    samples: int = 12  # Paths a pixel on objects, at the standard quality.
    backdrop_samples: int = 2  # Paths a pixel elsewhere.
    size: tuple[int, int] = (128, 128)
    scenes: int = 1000  # The default of --n.
    distinct_shapes: bool = False
    surroundings: SurroundingsConfig | None = None
    multires: Multires | None = None  # It takes the place of `samples` and `backdrop_samples`.

    def __post_init__(self) -> None:
        is_plain = re.fullmatch(r"\w[\w .-]*", unicodedata.normalize("NFC", self.name))
        require(is_plain, f"name becomes a folder's, so it takes letters, digits, spaces and .-_, not {self.name!r}.")
        require(
            self.shapes and (self.colors or not self._has_painted_shapes),
            "A world needs at least one entry under shapes and under colors.",
        )
        for count in self.objects:
            require_range("The number of objects", count, 1, MAX_OBJECTS)
        require(self.objects[0] <= self.objects[1], f"objects must be least to most, not {list(self.objects)}.")
        all_have_colors = all(shape.color or not shape.is_own for shape in self.shapes.values())
        require(
            not (self.distinct_colors and all_have_colors) or self.objects[1] <= len(self.vocabulary.colors),
            f"{self.objects[1]} objects cannot have distinct colours out of {len(self.vocabulary.colors)}. "
            "Lower --objects, or set distinct_colors = false.",
        )
        require(
            not self.distinct_shapes or self.objects[1] <= len(self.shapes),
            f"{self.objects[1]} objects cannot have distinct shapes out of {len(self.shapes)}. "
            "Lower --objects, or set distinct_shapes = false.",
        )
        has_floors = self.surroundings and self.surroundings.floors
        require(not has_floors or "floor" in self.props, "surroundings.floors needs a prop that is named floor.")
        require_range("backdrop_samples", self.backdrop_samples, 1, 4096)
        require_range("samples", self.samples, self.backdrop_samples, 4096)
        for name, color in self.colors.items():
            _require_color(f"colors.{name}", color)
        for name, factor in self.sizes.items():
            require_range(f"sizes.{name}", factor, 0.01, 100)
        self._check_predicates()
        self._check_words()

    def _check_predicates(self) -> None:
        own = [record.name for record in predicate_records(self.relations, self.sizes)]
        for name in own:
            require(name not in BUILT_IN, f"relations: {name!r} is built in. Choose another name.")
            require(own.count(name) == 1, f"relations: {name!r} is defined twice. An inverse needs no table.")
        for name in self.predicates:
            if name not in own:  # Listing a world's own predicate is needless, and harmless.
                require_choice("predicate", name, PREDICATES)
                require(BUILT_IN[name].inverse in self.predicates, f"predicates has {name!r}, so it needs its inverse.")
        attributes = [word for attribute in ATTRIBUTES for word in self.vocabulary.values(attribute)]
        meanings = {split_words(word): f"the attribute {word!r}" for word in attributes}
        for record in self.vocabulary.records:
            # An own predicate may take over a synonym of a built-in one, but not the phrasing that is printed.
            for text in record.words if record.name in own else (record.text,):
                meaning = meanings.setdefault(split_words(text), f"the predicate {record.name!r}")
                is_clear = meaning == f"the predicate {record.name!r}" or record.name not in own
                require(is_clear, f"relations: {text!r} would mean both {meaning} and {record.name!r}.")
        for design in self.rules.fronts:
            require_choice("design in rules.fronts", design, self.designs)

    def _check_words(self) -> None:
        words = [word for attribute in ATTRIBUTES for word in self.vocabulary.values(attribute)]
        spellings = Counter(map(split_words, words))
        for word in words:
            require(re.fullmatch(r"\w+([ -]\w+)*", word), f"{word!r} cannot be a name: use letters and spaces.")
            require(spellings[split_words(word)] == 1, f"{word!r} has two meanings.")
        for name, shape in self.shapes.items():
            if shape.color and not shape.is_own:
                require_choice(f"color of shapes.{name}", shape.color, self.colors)
            for material in shape.materials:
                require_choice(f"material of shapes.{name}", material, self.materials)
        for name, surface in self.materials.items():
            for color in surface.colors:
                require_choice(f"colour of materials.{name}", color, self.colors)
        for combination in self.hold_out:
            for attribute, value in combination.items():
                require_choice("attribute in hold_out", attribute, ATTRIBUTES)
                require_choice(f"{attribute} in hold_out", value, self.vocabulary.values(attribute))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        own = predicate_records(self.relations, self.sizes)
        predicates = (*self.built_in_predicates, *(record.name for record in own))
        paints, materials = (self.colors, self.materials) if self._has_painted_shapes else ({}, {})
        colors = dict.fromkeys([*paints, *(shape.color for shape in self.shapes.values() if shape.color)])
        return Vocabulary(tuple(self.shapes), tuple(self.sizes), tuple(colors), tuple(materials), predicates, own)

    @property
    def _has_painted_shapes(self) -> bool:
        return not all(shape.is_own for shape in self.shapes.values())

    @property
    def built_in_predicates(self) -> tuple[str, ...]:
        return tuple(name for name in self.predicates if name in BUILT_IN)

    @cached_property
    def relation_rules(self) -> RelationRules:
        """`rules`, with the fronts of the shipped designs if any predicate needs them."""
        if not any(table.rule == "facing" for table in self.relations.values()):
            return self.rules
        shipped = {design: side for design, side in shipped_fronts().items() if design in self.designs}
        return replace(self.rules, fronts=shipped | self.rules.fronts)  # type: ignore[arg-type]

    @property
    def designs(self) -> list[str]:
        return [design for shape in self.shapes.values() for design in shape.designs]

    @property
    def splits(self) -> set[str]:
        return {split for shape in self.shapes.values() for split in shape.splits}

    def kinds(self, split: str) -> list[Phrase]:
        """Every combination of attributes that may occur in a split."""
        kinds = [
            Phrase(size, color, material, name)
            for name, shape in self.shapes.items()
            if split in shape.splits
            for material, color in self._finishes(shape)
            for size in self.sizes or [None]
        ]
        return [kind for kind in kinds if split == "test" or not self.is_held_out(kind)]

    def _finishes(self, shape: Shape) -> list[tuple[str | None, str | None]]:
        """The materials and colours that a shape comes in."""
        if shape.is_own:
            return [(None, shape.color)]
        return [
            (material, color)
            for material in shape.materials or self.materials or [None]
            for color in (
                [shape.color] if shape.color else (material and self.materials[material].colors) or self.colors
            )
        ]

    def is_held_out(self, kind: Phrase) -> bool:
        return any(Phrase(**combination).fits(kind) for combination in self.hold_out)
