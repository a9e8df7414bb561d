"""What a data set holds, in numbers and in a picture."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from datagen.core.pictures import captioned, tile
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import ATTRIBUTES
from datagen.language.description import Phrase
from datagen.store.dataset import Dataset
from datagen.store.rows import Sample

_CELL_WIDTH = 256


def label_balance(data: Dataset, progress: Progress = unwatched) -> dict[str, dict[str, int]]:
    """How often each label occurs, over all splits."""
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in ("objects", *ATTRIBUTES, "predicate", "question")}
    total = sum(data.manifest.counts.values())
    for done, row in enumerate(row for split in data.values() for row in split.rows()):
        counts["objects"][str(len(row.labels.objects))] += 1
        counts["predicate"].update(relation.predicate for relation in row.labels.relations)
        counts["question"].update(question.kind or "other" for question in row.labels.questions or ())
        for attribute in ATTRIBUTES:
            counts[attribute].update(filter(None, (getattr(thing, attribute) for thing in row.labels.objects)))
        progress(done + 1, total)
    balance = {kind: dict(counter.most_common()) for kind, counter in counts.items() if counter}
    return balance | {"objects": dict(sorted(counts["objects"].items(), key=lambda entry: int(entry[0])))}


def contact_sheet(samples: Iterable[Sample]) -> np.ndarray:
    """Each picture with its objects boxed and named, and its caption below."""
    return tile([captioned(annotated(sample), _title(sample)) for sample in samples], gap=6)


def _title(sample: Sample) -> str:
    asked = (f"{question.text} {question.answers[0]}" for question in sample.questions or ())
    return f"{sample.id}: {sample.caption or next(asked, '')}"


def annotated(sample: Sample) -> np.ndarray:
    scale = _CELL_WIDTH / max(sample.width, sample.height)
    size = (max(1, round(sample.width * scale)), max(1, round(sample.height * scale)))
    cell = Image.new("RGB", (_CELL_WIDTH, size[1]), "white")
    cell.paste(Image.fromarray(sample.image).resize(size, Image.Resampling.BICUBIC))
    draw, font = ImageDraw.Draw(cell), ImageFont.load_default(11)
    for thing in sample.objects:
        if thing.box or thing.center:
            corners = np.array(thing.box or np.tile(np.array(thing.center)[:2], 2)) * scale
            draw.rectangle((corners + np.array([-1, -1, 1, 1])).tolist(), outline="white")
            name = str(Phrase.of(thing, ("color", "shape")))
            draw.text((corners[0], max(0, corners[1] - 14)), name, "white", font, stroke_width=1, stroke_fill="black")
    return np.array(cell)
