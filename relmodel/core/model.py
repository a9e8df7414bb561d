"""The interface that every model offers, and that `evaluate` asks for."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from torch import nn

from datagen.core.errors import RelcError, require
from datagen.core.pictures import as_seen, read_picture
from datagen.core.progress import Progress, unwatched
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from relmodel.core.calls import public_call
from relmodel.core.edits import Changes, Removals
from relmodel.core.familiarity import PictureCheck, note_pictures, unchecked
from relmodel.core.run_folder import LoadedRun

Picture = np.ndarray | Image.Image | str | os.PathLike
"""A uint8 array (height, width, 3), a Pillow image or a file."""

# The methods whose first argument is a user's picture or pictures, with the ability that each belongs to.
_READERS = {
    "edit": "edit",
    **dict.fromkeys(("energy", "retrieve", "explain"), "retrieve"),
    **dict.fromkeys(("parse", "draw_graph"), "parse"),
    **dict.fromkeys(("ask", "draw_answer"), "ask"),
    **dict.fromkeys(("read", "passes"), "judge"),
}


class Match(NamedTuple):
    description: str
    energy: float


class SceneGraph(NamedTuple):
    objects: tuple[SceneObject, ...]
    relations: tuple[Relation, ...]
    description: str  # Text that `generate` and `edit` read. It is empty where there is no object.


class Model:
    """Subclass it and override what your model can do. Descriptions are text."""

    vocabulary: Vocabulary | None = None  # None: the model reads any word.

    def generate(self, description: str, n: int = 1, seed: int = 0, *, progress: Progress = unwatched) -> np.ndarray:
        """Pictures as uint8 (n, height, width, 3). Picture i comes from the seed `seed + i`."""
        raise RelcError("This model cannot generate pictures.")

    def edit(
        self,
        image: Picture,
        description: str | None = None,
        seed: int = 0,
        *,
        remove: Removals = (),
        change: Changes = (),
        progress: Progress = unwatched,
    ) -> np.ndarray:
        """The picture, at its own size, with some objects removed or changed, and so that the description holds.

        A model that edits by a description alone may leave out `remove` and `change`.
        """
        raise RelcError("This model cannot edit pictures.")

    def energy(self, images: Picture | Sequence[Picture], description: str) -> np.ndarray:
        """One number for each picture: the lower, the better the description fits it."""
        raise RelcError("This model cannot score pictures.")

    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        """The descriptions with their energies, the best first."""
        pictures = to_pixels(image)[None]
        return ranked(descriptions, [float(self.energy(pictures, text)[0]) for text in descriptions])

    def parse(self, image: Picture) -> SceneGraph:
        """The picture's objects and relations, with the fields of a data set's scene."""
        raise RelcError("This model cannot parse pictures. Use pretrained:parser, or train --model vctree.")

    def ask(self, image: Picture, question: str) -> str:
        raise RelcError("This model cannot answer questions. Use pretrained:parser, or train --model vctree-vqa.")


class TrainedModel(Model):
    """A model that a run holds. Its network takes the exponential moving average (EMA) of the learner's weights."""

    network: nn.Module
    loaded_run: LoadedRun  # `load` sets it.
    picture_check: PictureCheck | None  # And this.

    def __init_subclass__(cls) -> None:
        """Every public method of every model becomes a `public_call`, and checks the pictures that it reads."""
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and not name.startswith("_"):
                setattr(cls, name, public_call(_checking_pictures(member, _READERS.get(name))))

    def explain(self, image: Picture, description: str) -> np.ndarray:
        """A drawing of each statement's energy, and of the places in the picture that carry it."""
        raise RelcError("Only the grounded model can explain an energy. Drop --explain, or use a run of that model.")

    def draw_graph(self, image: Picture) -> np.ndarray:
        """A drawing of what `parse` finds."""
        raise RelcError("This model cannot draw its scene graph. Drop --draw.")

    def draw_answer(self, image: Picture, question: str) -> np.ndarray:
        """A drawing of how `ask` comes to its answer."""
        raise RelcError("This model cannot draw how it answers. Drop --draw.")

    def draw_detections(self, pictures: Sequence[np.ndarray]) -> np.ndarray | None:
        """One uint8 picture of the objects that it finds in these, or None. Training shows it under the samples."""
        return None


def _checking_pictures(method: Callable[..., Any], ability: str | None) -> Callable[..., Any]:
    """Only the outermost call of a model checks, so that what it does with its own samples gives no warning."""

    @functools.wraps(method)
    def checking(model: TrainedModel, /, *args: Any, **kwargs: Any) -> Any:
        check = getattr(model, "picture_check", None)
        with unchecked() as is_outermost:
            if is_outermost and ability and check and ability in check.abilities:
                images = args[0] if args else kwargs.get(list(inspect.signature(method).parameters)[1], [])
                with suppress(RelcError, TypeError):  # What is no `Picture` is for the method to take or refuse.
                    note_pictures(check, each_picture(images), ability)
            return method(model, *args, **kwargs)

    return checking


def ranked(descriptions: Sequence[str], energies: Sequence[float]) -> list[Match]:
    return sorted(map(Match, descriptions, energies), key=lambda match: match.energy)


def require_candidates(descriptions: Sequence[str]) -> None:
    require(not isinstance(descriptions, str) and len(descriptions), "Give a list of descriptions to rank.")


def to_pixels(picture: Picture) -> np.ndarray:
    if isinstance(picture, str | os.PathLike):
        return read_picture(Path(picture))
    if isinstance(picture, Image.Image):
        return as_seen(picture)
    pixels = np.asarray(picture)
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))
    require(
        pixels.dtype == np.uint8 and shaped and pixels.size,
        f"A picture must be uint8 of shape (height, width, 3), not {pixels.dtype} of shape {pixels.shape}.",
    )
    return as_seen(Image.fromarray(pixels))


def each_picture(images: Picture | Sequence[Picture]) -> list[np.ndarray]:
    """One picture or several, as a list."""
    several = isinstance(images, list | tuple) or getattr(images, "ndim", 0) == 4
    return [to_pixels(picture) for picture in (images if several else [images])]  # type: ignore[union-attr, arg-type]


def some_pictures(images: Picture | Sequence[Picture]) -> list[np.ndarray]:
    pictures = each_picture(images)
    require(pictures, "There is no picture to score.")
    return pictures
