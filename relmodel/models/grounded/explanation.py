"""Draws what perception finds, and what each statement's energy rests on."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from datagen.core.pictures import captioned, resize, tile
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Description, Phrase
from relmodel.models.grounded.detections import Detections

_WIDTH, _RADIUS = 320, 9
_PANELS_IN_ROW = 4
_DETECTION_WIDTH, _LEGEND_LINES = 256, 5
_BODY = 0.8  # The share of its frame that an object's box takes.


def draw_grounding(pixels: np.ndarray, detections: Detections, description: Description) -> np.ndarray:
    """A panel for each statement, with a disc on its subject and a ring on its object."""
    assert detections.layout.centers is not None
    size, (chosen, assigned, energies) = _panel_size(pixels, _WIDTH), detections.ground(description)
    backdrop, centers = resize(pixels, size), detections.layout.centers[0].cpu().numpy() * size
    panels = {}
    for statement, clause, energy in zip(chosen.statements, chosen.clauses, energies, strict=True):
        panel = Image.fromarray(backdrop)
        ends = [centers[assigned[end]] for end in (statement.subject, statement.object) if end is not None]
        pen = ImageDraw.Draw(panel)
        for color, width in (("black", 5), ("white", 3)):
            pen.line([tuple(end) for end in ends], color, width)
            for end, fill in zip(ends, ("white", None), strict=False):
                reach = _RADIUS + width / 2
                pen.ellipse([*(end - reach), *(end + reach)], fill, color, width)
        panels[statement] = captioned(np.array(panel), f"energy {energy:.2f}: {clause.described(chosen.vocabulary)}", 2)
    return tile(list(panels.values()), _PANELS_IN_ROW, gap=6)


def _draw_objects(pixels: np.ndarray, detections: Detections, vocabulary: Vocabulary) -> np.ndarray:
    """The picture with a numbered box round each object that was found, and their words below it."""
    size = _panel_size(pixels, _DETECTION_WIDTH)
    panel, frames = Image.fromarray(resize(pixels, size)), detections.network.space.frames(detections.layout)
    pen, legend = ImageDraw.Draw(panel), []
    for number, index in enumerate(detections.objects, 1):
        center, half_size = (each[0, index].cpu().numpy() * size for each in frames[:2])
        corner = center - _BODY * half_size
        pen.rectangle([*corner, *(center + _BODY * half_size)], outline="white")
        pen.text(tuple(corner + 2), str(number), "white", stroke_width=1, stroke_fill="black")
        codes = zip(ATTRIBUTES, detections.layout.words[0, index].tolist(), strict=False)
        legend.append(f"{number} {Phrase(*((None, *vocabulary.values(name))[code] for name, code in codes))}")
    return captioned(np.array(panel), ", ".join(legend) or "No object found.", _LEGEND_LINES)


def draw_objects(pictures: Sequence[np.ndarray], found: Sequence[Detections], vocabulary: Vocabulary) -> np.ndarray:
    return tile([_draw_objects(*each, vocabulary) for each in zip(pictures, found, strict=True)], _PANELS_IN_ROW, gap=6)


def _panel_size(pixels: np.ndarray, width: int) -> tuple[int, int]:
    return width, min(4 * width, max(1, round(width * pixels.shape[0] / pixels.shape[1])))
