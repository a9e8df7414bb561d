"""Everything that decides a data set's content, apart from how many scenes it has."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from datagen.core.errors import require, require_choice, require_range
from datagen.core.mesh import Mesh, posed
from datagen.core.scene import Camera, SceneObject
from datagen.core.settings import from_plain, to_plain
from datagen.core.silhouettes import silhouette
from datagen.language.description import Description, Phrase
from datagen.language.logic import possible_alternatives, stacks
from datagen.language.parser import parse
from datagen.worlds.assets import ASSETS_NAME, Assets
from datagen.worlds.config import Multires, WorldConfig
from datagen.worlds.designs import assemble, shipped_designs
from datagen.worlds.mesh_files import SUFFIXES, mesh_digest, restore_meshes

MIN_SIDE, MAX_SIDE = 16, 4096
_MULTIRES_MIN_SIDE = 96  # A smaller picture's backdrop has no resolution to spare.
MAX_QUESTIONS = 1000
MAX_VIEWS = 100
REVERSIBLE_RULES = ("rightward", "backward", "upward")  # Those that moving two objects reverses.


@dataclass(frozen=True)
class Output:
    seed: int = 0
    quality: Literal["draft", "standard", "reference"] = "standard"
    where: str | None = None
    depth: bool = False
    image_format: Literal["png", "webp"] = "png"
    questions: int = 0  # For each row.
    views: int = 1
    pairs: bool = False
    amodal: bool = False
    states_where: bool = False  # Whether captions state `where`. In older sets they state any true relation.

    def __post_init__(self) -> None:
        require_range("--questions", self.questions, 0, MAX_QUESTIONS)
        require_range("--views", self.views, 1, MAX_VIEWS)
        require(self.where is not None or not self.states_where, "states_where needs a where.")
        require_range("seed", self.seed, 0, 2**63 - 1)

    @property
    def rows_per_scene(self) -> int:
        return self.views * (2 if self.pairs else 1)


@dataclass(frozen=True, eq=False)
class Recipe:
    """Holds users' meshes themselves, so that a worker needs no access to their files.

    For a mesh with its own appearance it holds only the hull, which a layout needs. The rest is in `assets`.
    """

    world: WorldConfig
    output: Output = Output()
    own_meshes: dict[str, Mesh] = field(default_factory=dict)
    assets: Assets = field(default_factory=Assets)

    def __post_init__(self) -> None:
        for side in self.world.size:
            require_range("Each side of --size", side, MIN_SIDE, MAX_SIDE)
        for design in [*self.world.designs, *(prop.design for prop in self.world.props.values())]:
            if design not in self.own_meshes:
                require_choice(f"design (mesh files end in {', '.join(SUFFIXES)})", design, shipped_designs())
        _ = self.alternatives  # Refuses a --where that this world cannot meet.
        if self.output.pairs:
            require(self.world.objects[1] > 1, "--pairs needs two objects in a scene. Raise --objects.")
            require(
                any(each.rule and each.rule.kind in REVERSIBLE_RULES for each in self.world.vocabulary.records),
                f"--pairs reverses a direction, and {self.world.name} has none. Add some to its predicates.",
            )

    @classmethod
    def stored(cls, folder: Path, settings: dict[str, Any]) -> "Recipe":
        """The recipe of the data set in `folder`, whose manifest has these settings."""
        meshes = restore_meshes(folder, list(settings["meshes"]))
        assets = Assets(
            folder.absolute() / ASSETS_NAME, from_plain(dict[str, str], settings.get("assets", {}), "assets")
        )
        world, output = from_plain(WorldConfig, settings.get("world")), from_plain(Output, settings.get("output"))
        return cls(world, output, meshes, assets)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """As the manifest records it. Recipes with equal settings give equal scenes."""
        digests = {name: mesh_digest(mesh) for name, mesh in self.own_meshes.items()}
        output = to_plain(self.output) | {"where": self.wanted and str(self.wanted)}
        world = to_plain(self.world)
        world["predicates"] = list(self.world.built_in_predicates)
        world["multires"] = self.multires and to_plain(self.multires)
        # Older sets lack these keys, and have to stay resumable.
        settings = {"world": world, "output": output, "meshes": digests, "assets": dict(self.assets.digests)}
        later_defaults: list[tuple[dict[str, Any], dict[str, Any]]] = [
            (settings, {"assets": {}}),
            (output, {"questions": 0, "views": 1, "pairs": False, "amodal": False, "states_where": False}),
            (world, {"relations": {}, "distinct_shapes": False, "surroundings": None, "multires": None}),
            (world["rules"], {"fronts": {}}),
            (world["camera"], {"direction": None, "height": None, "distance": None}),
            *((shape, {"appearance": "painted", "color": None, "unit": None}) for shape in world["shapes"].values()),
        ]
        for table, defaults in later_defaults:
            for key, default in defaults.items():
                if table[key] == default:
                    del table[key]
        return settings

    @cached_property
    def wanted(self) -> Description | None:
        return None if self.output.where is None else parse(self.output.where, self.world.vocabulary)

    @cached_property
    def alternatives(self) -> tuple[Description, ...]:
        """The alternatives of --where that this world can show. Without --where, one that asks for nothing."""
        if self.wanted is None:
            return (Description((), ()),)
        options = possible_alternatives(self.wanted)
        obstacles = [self._obstacle(option) for option in options]
        require(not all(obstacles), obstacles[0])
        return tuple(option for option, obstacle in zip(options, obstacles, strict=True) if not obstacle)

    @cached_property
    def kinds(self) -> dict[str, list[Phrase]]:
        return {split: self.world.kinds(split) for split in self.world.splits}

    @property
    def multires(self) -> Multires | None:
        """The world's, where it applies."""
        applies = self.output.quality == "standard" and min(self.world.size) >= _MULTIRES_MIN_SIDE
        return self.world.multires if applies else None

    @property
    def min_pixels(self) -> int:
        width, height = self.world.size
        return max(1, round(self.world.layout.min_pixels * min(width, height) ** 2 / 128**2))

    def mesh(self, design: str | None) -> Mesh:
        assert design is not None
        return self.own_meshes.get(design) or assemble(design)

    def silhouette(self, thing: SceneObject, camera: Camera) -> np.ndarray:
        """(height, width) bool: the pixels that the object would cover if nothing hid it."""
        mesh = self.mesh(thing.design)
        vertices, faces = mesh.vertices, mesh.faces
        if thing.design and self.assets.has("mesh", thing.design):
            arrays = self.assets.read("mesh", thing.design, "vertices", "faces")
            vertices, faces = arrays["vertices"], arrays["faces"]
        least, most = vertices.min(0), vertices.max(0)
        return silhouette(posed((2 * vertices - least - most) / (most - least), thing), faces, camera, self.world.size)

    def _obstacle(self, wanted: Description) -> str:
        """Why no scene of this world can show the description, or "" if nothing rules it out."""
        count, most, layout = len(wanted.phrases), self.world.objects[1], self.world.layout
        if count > most:
            return f"--where names {count} objects, but scenes have {most} at most. Raise --objects."
        tallest = max(map(len, stacks(count, wanted.relations)))
        if tallest > (layout.stack_height[1] if layout.stack_share else 1):
            return f"--where needs a stack of {tallest}, which layout.stack_share and layout.stack_height rule out."
        return ""
