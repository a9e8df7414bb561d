"""The prior over what a description leaves unstated: a sample of the training data's objects and views."""

import itertools
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from datagen.core.scene import SceneObject
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Phrase
from datagen.store.rows import Labels
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.layouts import VIEW_WIDTH, WORDS, Layouts
from relmodel.models.grounded.spaces import Space

MOST_OBJECTS = 24  # Of a scene; training leaves out any more.
_OBJECTS, _VIEWS = 2048, 256
_WELL_SEEN = 0.9  # The share of the data's objects that count as well in view.
_EXPECTED_MEETINGS = 20  # Among the stored objects, of two independent words.
# Where no stored object has all that a phrase states, one with its shape is the best start, and colour matters least.
_WEIGHTS = {"shape": 16.0, "size": 8.0, "design": 4.0, "material": 2.0, "color": 1.0}


class AttributePrior(nn.Module):
    designs: Tensor  # Checksums of their names.
    view_spread: Tensor  # (2, 6): the views' mean and standard deviation
    fullest: Tensor  # The most objects in a training scene.
    usually_unseen: Tensor  # (2,): as `unseen_shares`
    words: Tensor
    turns: Tensor
    extents: Tensor
    latents: Tensor | None
    views: Tensor
    projections: Tensor

    def __init__(self, vocabulary: Vocabulary, space: Space, designs: int, latent_width: int = 0) -> None:
        super().__init__()
        self.space = space
        self._codes = [{word: code for code, word in enumerate(vocabulary.values(name), 1)} for name in ATTRIBUTES]
        self.register_buffer("designs", torch.full((designs,), -1))
        self.register_buffer("view_spread", torch.stack([torch.zeros(VIEW_WIDTH), torch.ones(VIEW_WIDTH)]))
        self.register_buffer("fullest", torch.tensor(1))
        self.register_buffer("usually_unseen", torch.ones(2))
        self.register_buffer("words", torch.zeros(_OBJECTS, len(WORDS), dtype=torch.int32))
        self.register_buffer("turns", torch.zeros(_OBJECTS))
        self.register_buffer("extents", torch.ones(_OBJECTS, 3))
        self.register_buffer("latents", torch.zeros(_OBJECTS, latent_width) if latent_width else None)
        self.register_buffer("views", torch.zeros(_VIEWS, VIEW_WIDTH))
        self.register_buffer("projections", torch.zeros(_VIEWS, 3, 4))

    def fit_encoding(self, scenes: Sequence[Labels]) -> None:
        """Chooses how places, designs and views become numbers. Trained weights depend on that."""
        self.space.fit(scenes)
        designs = sorted({_design(thing) for scene in scenes for thing in scene.objects})[: len(self.designs)]
        self.designs[: len(designs)] = torch.tensor(designs)
        views = torch.tensor([_view(scene) for scene in scenes])
        self.view_spread.copy_(torch.stack([views.mean(0), views.std(0, correction=0).clamp(min=0.01)]))

    def fit(self, scenes: Sequence[Labels], usual: Sequence[Labels]) -> None:
        """To scenes that are labelled with positions or boxes. Its cameras are those of the `usual` scenes."""
        self.space.fit_camera(usual)
        layouts = self.layouts(scenes)
        self.fullest.copy_(layouts.present.sum(1).max())
        self.store(layouts, layouts.present, self.layouts(usual))

    def fit_visibility(self, unseen: Tensor) -> None:
        """To the `unseen_shares` (objects, 2) of training objects."""
        self.usually_unseen.copy_(unseen.quantile(_WELL_SEEN, 0))

    def store(self, layouts: Layouts, chosen: Tensor, viewed: Layouts | None = None) -> None:
        """Keeps the objects that `chosen` (scenes, objects) marks, and the views of `viewed` or else of `layouts`."""
        kept = {name: getattr(layouts, name)[chosen] for name in self.object_fields}
        kept |= {name: getattr(viewed or layouts, name) for name in ("views", "projections")}
        for name, seen in kept.items():
            stored = getattr(self, name)
            stored.copy_(seen[torch.arange(len(stored)) % len(seen)])

    def codes(self, thing: Phrase | SceneObject) -> list[int]:
        """The code of each of its attributes, or 0 for one that is not stated."""
        return [codes.get(getattr(thing, name), 0) for name, codes in zip(ATTRIBUTES, self._codes, strict=True)]

    def unseen_combination(self, phrase: Phrase) -> tuple[Phrase, str, list[str]] | None:
        """Two of its words that the data keeps apart; the attribute of the first; and its values beside the second.

        Two words count only if they are common enough to have met by chance.
        """
        stated = [(column, code) for column, code in enumerate(self.codes(phrase)) if code]
        for (first, code), (second, other) in itertools.combinations(stated, 2):
            one, two = self.words[:, first] == code, self.words[:, second] == other
            if not (one & two).any() and one.sum() * two.sum() >= _EXPECTED_MEETINGS * _OBJECTS:
                seen = set(self.words[two, first].tolist())
                pair = Phrase(**{ATTRIBUTES[column]: phrase[column] for column in (first, second)})
                return pair, ATTRIBUTES[first], [word for word, each in self._codes[first].items() if each in seen]
        return None

    def layouts(self, scenes: Sequence[Labels]) -> Layouts:
        """Labelled scenes as tensors."""
        shape = (len(scenes), min(MOST_OBJECTS, max(len(scene.objects) for scene in scenes)))
        present, words, turns = np.zeros(shape, bool), np.zeros((*shape, len(WORDS)), np.int64), np.zeros(shape)
        places, centers = np.zeros((*shape, self.space.dimensions)), np.zeros((*shape, 2))
        extents, projections = np.ones((*shape, 3)), np.tile(self.space.projection.cpu().numpy(), (len(scenes), 1, 1))
        designs = {checksum: code for code, checksum in enumerate(self.designs.tolist(), 1)}
        for row, scene in enumerate(scenes):
            objects, geometry = scene.objects[:MOST_OBJECTS], self.space.read(scene)
            slots = (row, slice(len(objects)))
            present[slots] = True
            words[slots] = [[*self.codes(thing), designs.get(_design(thing), 0)] for thing in objects]
            turns[slots] = [_turn(thing, scene) for thing in objects]
            places[slots], centers[slots], extents[slots] = (values[:MOST_OBJECTS] for values in geometry[:3])
            if geometry.projection is not None:
                projections[row] = geometry.projection
        mean, deviation = self.view_spread.cpu().numpy()
        views = (np.array([_view(scene) for scene in scenes]) - mean) / deviation
        numbers = (each.astype(np.float32) for each in (turns, extents, places, views, projections, centers))
        return Layouts(*(torch.from_numpy(each).to(self.words.device) for each in (present, words, *numbers)))

    def sample(self, scenes: Sequence[Sequence[Phrase]], rng: RandomGenerator) -> Layouts:
        """An object at the origin for each phrase; all scenes have as many. What is not stated comes from the data."""
        stated = self.words.new_tensor([[[*self.codes(each), 0] for each in phrases] for phrases in scenes]).long()
        picks = self._picks(stated, rng)
        views = (rng.uniform((len(scenes),)) * _VIEWS).long()
        return Layouts(
            present=torch.ones_like(picks, dtype=torch.bool),
            words=torch.where(stated > 0, stated, self.words[picks]),
            turns=self.turns[picks],
            extents=self.extents[picks],
            latents=None if self.latents is None else self.latents[picks],
            places=self.space.origin.expand(*picks.shape, -1),
            views=self.views[views],
            projections=self.projections[views],
        )

    def with_stored_latents(self, layouts: Layouts, chosen: Tensor, rng: RandomGenerator) -> Layouts:
        """Objects that `chosen` (scenes, objects) marks get the latent code and extents of a similar stored one."""
        if self.latents is None or layouts.latents is None:
            return layouts
        picks = self._picks(layouts.words, rng)
        latents = torch.where(chosen[..., None], self.latents[picks], layouts.latents)
        extents = torch.where(chosen[..., None], self.extents[picks], layouts.extents)
        return replace(layouts, latents=latents, extents=extents)

    def nearest(self, words: Tensor, extents: Tensor) -> tuple[Tensor, Tensor]:
        """Perceived words (objects, 5) and extents (objects, 3), with the design and the extents of the most similar
        stored object, which the painter knows."""
        distance = (extents[:, None] / self.extents).log().abs().mean(-1).tanh()
        picks = (self._similarity(words * words.new_tensor([name != "color" for name in WORDS])) - distance).argmax(-1)
        return torch.cat([words[:, :-1], self.words[picks, -1:]], 1), self.extents[picks]

    @property
    def object_fields(self) -> tuple[str, ...]:
        return ("words", "turns", "extents") if self.latents is None else ("words", "turns", "extents", "latents")

    def _picks(self, words: Tensor, rng: RandomGenerator) -> Tensor:
        """(scenes, objects): for each, one of the stored objects whose words are most like its own."""
        return (self._similarity(words) + 0.5 * rng.uniform((*words.shape[:2], _OBJECTS))).argmax(-1)

    def _similarity(self, words: Tensor) -> Tensor:
        """(..., stored objects), from codes (..., words)."""
        same = (words[..., None, :] == self.words) & (words[..., None, :] > 0)
        return same.float() @ self.turns.new_tensor([_WEIGHTS[name] for name in WORDS])


def _design(thing: SceneObject) -> int:
    return zlib.crc32((thing.design or "").encode())


def _view(scene: Labels) -> list[float]:
    nowhere = (0.0, 0.0, 0.0)
    return [
        *(scene.camera.position if scene.camera else nowhere),
        *(scene.lights[0].position if scene.lights else nowhere),
    ]


def _turn(thing: SceneObject, scene: Labels) -> float:
    if not (thing.rotation and scene.directions):
        return 0.0
    right = scene.directions.right
    return 2 * math.atan2(thing.rotation[2], thing.rotation[3]) - math.atan2(right[1], right[0])
