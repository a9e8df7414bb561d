"""One scene as it is stored, and as it is read."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from datagen.core.pictures import decode, read_picture
from datagen.core.questions import Question
from datagen.core.scene import Camera, Directions, Light, Relation, SceneObject, Surroundings

_OPTIONAL = ("questions", "scene", "view", "twin", "surroundings")  # A data set without them has no such columns.
_RECORDS = ("objects", "relations", "camera", "directions", "lights", "questions", "surroundings")


@dataclass(frozen=True, eq=False, kw_only=True)
class Labels:
    id: int
    name: str  # The picture's file name; for imported data, its name in the source.
    width: int
    height: int
    objects: tuple[SceneObject, ...]
    relations: tuple[Relation, ...]
    caption: str
    camera: Camera | None = None
    directions: Directions | None = None
    lights: tuple[Light, ...] = ()
    questions: tuple[Question, ...] | None = None  # None: the data set has none.
    # These three are None in a set with one row for each scene.
    scene: int | None = None  # The scene's index in its split. Its rows are next to each other.
    view: int | None = None  # Which of the scene's cameras, from 0.
    twin: bool | None = None  # True for the changed scene, whose row follows that of the original in the same view.
    surroundings: Surroundings | None = None

    def plain(self) -> dict[str, Any]:
        """The labels alone, as dicts and lists."""
        return {
            **{
                field.name: getattr(self, field.name)
                for field in dataclasses.fields(Labels)
                if field.name not in _OPTIONAL
            },
            "objects": [dict(vars(thing)) for thing in self.objects],
            "relations": [relation._asdict() for relation in self.relations],
            "camera": self.camera and dict(vars(self.camera)),
            "directions": self.directions and dict(vars(self.directions)),
            "lights": [dict(vars(light)) for light in self.lights],
            **({} if self.questions is None else {"questions": [dict(vars(each)) for each in self.questions]}),
            **({} if self.scene is None else {"scene": self.scene, "view": self.view, "twin": self.twin}),
            **({} if self.surroundings is None else {"surroundings": dict(vars(self.surroundings))}),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(Labels, Mapping[str, Any]):
    """A scene with its pictures. Any field can be read as `sample.name` or as `sample["name"]`.

    Its keys are what a DataLoader can stack. Lists of objects differ in length, so they travel as JSON in "labels".
    """

    image: np.ndarray  # (height, width, 3) uint8
    mask: np.ndarray | None  # (height, width): 0 is background and i + 1 is object i
    depth: np.ndarray | None  # (height, width) float32, along the viewing axis
    amodal: np.ndarray | None = None  # (objects, height, width) bool: each object as if nothing hid it

    def __getitem__(self, key: str) -> Any:
        if key in vars(self) and key not in _RECORDS:
            return getattr(self, key)
        return json.dumps(self.plain()) if key == "labels" else self.plain()[key]

    def __iter__(self) -> Iterator[str]:
        keys = ("id", "scene", "view", "twin", "image", "mask", "depth", "caption", "labels")
        return (key for key in keys if vars(self).get(key, 0) is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True)
class Row:
    labels: Labels
    image: bytes
    mask: bytes | None = None
    depth: bytes | None = None
    amodal: tuple[bytes, ...] | None = None  # A picture for each object.

    def decoded(self) -> Sample:
        mask, depth = (decode(content) if content else None for content in (self.mask, self.depth))
        amodal = np.stack([decode(content) > 0 for content in self.amodal]) if self.amodal else None
        return Sample(**vars(self.labels), image=read_picture(self.image), mask=mask, depth=depth, amodal=amodal)
