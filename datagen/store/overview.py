"""What a data set holds, in numbers and in a picture."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from datagen.core.badges import badge_color, badge_places
from datagen.core.pictures import captioned, resize, tile
from datagen.core.progress import Progress, unwatched
from datagen.core.scene import SceneObject
from datagen.core.vocabulary import ATTRIBUTES
from datagen.language.description import Phrase
from datagen.store.dataset import Dataset
from datagen.store.rows import Sample

_CELL_WIDTH, _FONT_SIZE = 256, 12
_RADIUS, _ROW = 9, 20  # Of a badge, and of a line of the legend.
_MOST_MARKED = 20  # More badges would hide the picture.


def label_balance(data: Dataset, progress: Progress = unwatched) -> dict[str, dict[str, int]]:
    """How often each label occurs, over all rows of all splits."""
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
    """Each picture with its objects boxed and numbered, and their names and its caption below."""
    return tile([captioned(annotated(sample), _title(sample)) for sample in samples], gap=6)


def _title(sample: Sample) -> str:
    asked = (f"{question.text} {question.answers[0]}" for question in sample.questions or ())
    name = sample.id if sample.scene is None else f"{sample.scene}, view {sample.view}{', twin' if sample.twin else ''}"
    return f"{name}: {sample.caption or next(asked, '')}"


def annotated(sample: Sample) -> np.ndarray:
    """`numbered`, on a cell of fixed width, with a legend below it."""
    picture, labels = Image.fromarray(numbered(sample)), _marked(sample)
    rows = math.ceil(len(labels) / 2)
    unmarked = len(sample.objects) - len(labels) if labels else 0
    cell = Image.new("RGB", (_CELL_WIDTH, picture.height + _ROW * (rows + bool(unmarked)) + 2), "white")
    cell.paste(picture)
    draw, font = ImageDraw.Draw(cell), ImageFont.load_default(_FONT_SIZE)
    for place, (number, thing) in enumerate(labels.items()):
        left, middle = place // rows * _CELL_WIDTH // 2, picture.height + 2 + _ROW * (place % rows + 0.5)
        _draw_badge(draw, left + _RADIUS + 1, middle, number)
        name = str(Phrase.of(thing, ("color", "shape")))
        while draw.textlength(name, font) > _CELL_WIDTH // 2 - _ROW - 6:
            name = f"{name[:-4]}..."
        draw.text((left + _ROW + 3, middle), name, "black", font, "lm")
    if unmarked:
        draw.text((2, cell.height - _ROW / 2), f"and {unmarked:,} more", "black", font, "lm")
    return np.array(cell)


def numbered(sample: Sample, longer_side: int = _CELL_WIDTH) -> np.ndarray:
    """The picture with its objects boxed, and each one's index on a badge that covers no other badge."""
    scale = longer_side / max(sample.width, sample.height)
    size = (max(1, round(sample.width * scale)), max(1, round(sample.height * scale)))
    picture, marked = Image.fromarray(resize(sample.image, size)), _marked(sample)
    corners = [thing.box or np.tile(np.array(thing.center)[:2], 2) for thing in marked.values()]
    boxes = scale * np.array(corners, float).reshape(-1, 4)
    draw, places = ImageDraw.Draw(picture), badge_places(boxes, size, _RADIUS, has_margin=False)
    for number, box, place in zip(marked, boxes, places, strict=True):
        draw.rectangle((box + np.array([-1, -1, 1, 1])).tolist(), outline=badge_color(number))
        draw.line([*place, *place.clip(box[:2], box[2:])], badge_color(number))
    for number, (x, y) in zip(marked, places, strict=True):
        _draw_badge(draw, x, y, number)
    return np.array(picture)


def _marked(sample: Sample) -> dict[int, SceneObject]:
    """By their index, the first objects whose place in the picture is known."""
    placed = [(number, thing) for number, thing in enumerate(sample.objects) if thing.box or thing.center]
    return dict(placed[:_MOST_MARKED])


def _draw_badge(draw: ImageDraw.ImageDraw, x: float, y: float, number: int) -> None:
    draw.ellipse((x - _RADIUS, y - _RADIUS, x + _RADIUS, y + _RADIUS), badge_color(number), "dimgray")
    draw.text((x + 0.5, y + 0.5), str(number), "black", ImageFont.load_default(_FONT_SIZE), "mm")
