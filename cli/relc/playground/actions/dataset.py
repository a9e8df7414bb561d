"""Paging through a data set."""

import math

from datagen.core.badges import badge_color
from datagen.core.errors import require, require_range
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, Phrase
from datagen.store.dataset import Dataset
from datagen.store.overview import numbered
from datagen.store.rows import Sample
from relc.playground.checks import statements
from relc.playground.results import Card, Result

SCENES_PER_PAGE = 12
_SIDE = 320
NO_DATA = "No data set is open. Make one with 'relc datagen clevr', and start the playground again in the same folder."


def count_pages(data: Dataset, split: str) -> int:
    return max(1, math.ceil(len(data.split(split)) / SCENES_PER_PAGE))


def browse(data: Dataset | None, split: str, page: int | None) -> Result:
    require(data, NO_DATA)
    assert data
    page, pages = page or 0, count_pages(data, split)
    require_range("The page", page, 1, pages)
    scenes = data.split(split)[(page - 1) * SCENES_PER_PAGE : page * SCENES_PER_PAGE]
    return Result(
        heading=f"Page {page:,} of {pages:,}",
        cards=[_card(scene, data.vocabulary) for scene in scenes],
        remark=f"The {split} split of {data.path} has {len(data.split(split)):,} scenes.",
    )


def _card(scene: Sample, vocabulary: Vocabulary) -> Card:
    return Card(
        numbered(scene, _SIDE),
        f"{scene.id}: {scene.caption}",
        legend=[(badge_color(number), str(Phrase.of(thing))) for number, thing in enumerate(scene.objects)],
        relations=list(map(str, statements(Description.of(scene.objects, scene.relations, vocabulary=vocabulary)))),
    )
