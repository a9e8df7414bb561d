"""The scene that an edit starts from: the picture's objects, and those that the result has to show."""

from dataclasses import dataclass, replace

import torch

from datagen.language.description import Description, Phrase
from relmodel.core.grounding import Grounding
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.editing.references import Inventory
from relmodel.models.grounded.layouts import WORDS, Layouts

_OBJECT_FIELDS = ("present", "words", "turns", "extents", "places", "centers", "latents")
_FORM = [WORDS.index("size"), WORDS.index("shape")]


@dataclass(frozen=True)
class Stage:
    """Both layouts have one scene."""

    found: Layouts
    hypotheses: list[int]  # Of each found object.
    wanted: Layouts  # The description's objects and then the others that remain, where they are now.
    sources: list[int | None]  # For each wanted object, the found one that it is. None: it is new.
    description: Description

    @classmethod
    def of(cls, inventory: Inventory, grounding: Grounding, rng: RandomGenerator) -> "Stage":
        detections, description, assigned = inventory.detections, grounding.description, grounding.assigned
        prior, targets = detections.network.prior, inventory.targets
        hypotheses = sorted({*detections.objects, *assigned, *targets} - {inventory.new})
        stated = dict(zip(assigned, description.phrases, strict=True))

        def restated(layout: Layouts, phrases: list[Phrase]) -> Layouts:
            codes = layout.words.new_tensor([[*prior.codes(phrase), 0] for phrase in phrases]).view_as(layout.words)
            words, extents = torch.where(codes > 0, codes, layout.words), layout.extents
            if layout.latents is None:
                words, extents = (each[None] for each in prior.nearest(words[0], extents[0]))
            return replace(layout, words=words, extents=extents)

        # Where perception is in doubt, the user's words say what an object is.
        known = [Phrase() if index in targets else stated.get(index, Phrase()) for index in hypotheses]
        found = restated(select(detections.layout, hypotheses), known)
        after = restated(found, [targets.get(index) or Phrase() for index in hypotheses])
        redrawn = prior.with_stored_latents(after, (after.words != found.words).any(-1), rng)
        reshaped = (after.words != found.words)[..., _FORM].any(-1, keepdim=True)
        after = replace(redrawn, extents=torch.where(reshaped, redrawn.extents, found.extents))

        others = [index for index in hypotheses if index not in assigned and targets.get(index, Phrase()) is not None]
        sources = [None if index == inventory.new else hypotheses.index(index) for index in (*assigned, *others)]
        if None in sources:
            after = _joined(after, prior.sample([description.phrases], rng))
        picks = [len(hypotheses) + slot if source is None else source for slot, source in enumerate(sources)]
        return cls(found, hypotheses, select(replace(after, centers=None), picks), sources, description)


def select(layout: Layouts, objects: list[int]) -> Layouts:
    parts = {name: getattr(layout, name) for name in _OBJECT_FIELDS}
    return replace(layout, **{name: part[:, objects] for name, part in parts.items() if part is not None})


def _joined(layout: Layouts, more: Layouts) -> Layouts:
    parts = {name: (getattr(layout, name), getattr(more, name)) for name in _OBJECT_FIELDS}
    return replace(layout, **{name: torch.cat(pair, 1) for name, pair in parts.items() if pair[1] is not None})
