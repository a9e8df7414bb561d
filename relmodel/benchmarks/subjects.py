"""What the benchmarks work on. The paper's network is untrained, which costs the same."""

import numpy as np

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.description import Clause
from datagen.language.parser import parse
from datagen.store.rows import Labels
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training import presets
from relmodel.training.batches import Batch

_RELATIONS = (
    "a red cube left of a blue sphere",
    "the blue sphere behind a green cylinder",
    "a yellow sphere right of the green cylinder",
    "a gray cube behind the red cube",
    "the red cube in front of the blue sphere",
    "the green cylinder right of the red cube",
    "the yellow sphere in front of the gray cube",
    "the gray cube left of the green cylinder",
)


def description(relations: int) -> str:
    return " and ".join(_RELATIONS[:relations])


def clauses(relations: int) -> list[Clause]:
    return list(parse(description(relations), CLEVR_WORDS).clauses)


def paper_settings() -> EnergySettings:
    return presets.resolve(EnergySettings, "ebm", "paper", "clevr", {}).settings


def noise_batch(count: int, side: int) -> Batch:
    objects = (SceneObject("cube", color="red"), SceneObject("sphere", color="blue"))
    relations = (Relation(0, CLEVR_WORDS.predicates[0], 1),)
    scene = Labels(id=0, name="", width=side, height=side, objects=objects, relations=relations, caption="")
    return Batch(list(np.random.default_rng(0).integers(0, 256, (count, side, side, 3), np.uint8)), [scene] * count)
