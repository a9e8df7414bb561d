"""Draws labelled boxes on a picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from datagen.core.pictures import resize

_COLORS = ("#ffd400", "#00e5ff", "#ff7ad9", "#7dff6b", "#ff9d42", "#c9b3ff", "#ffffff")
_FONT_SIZE = 12
_TALLEST = 4  # A drawing's height over its width.


def draw_boxes(pixels: np.ndarray, boxes: Sequence[Sequence[float]], labels: Sequence[str], width: int) -> np.ndarray:
    """The uint8 picture at that width. A box is x0, y0, x1, y1 from 0 to 1, and the first ones lie on top."""
    height = min(_TALLEST * width, max(1, round(width * pixels.shape[0] / pixels.shape[1])))
    panel = Image.fromarray(resize(pixels, (width, height)))
    pen, font = ImageDraw.Draw(panel), ImageFont.load_default(_FONT_SIZE)
    corners = (np.clip(np.reshape(boxes, (-1, 4)), 0, 1) * ([width - 1, height - 1] * 2)).tolist()
    colors = [_COLORS[index % len(_COLORS)] for index in range(len(corners))]
    drawn = list(zip(corners, labels, colors, strict=True))[::-1]
    for box, _, color in drawn:
        pen.rectangle(box, outline=color, width=2)
    for (left, top, *_), label, color in drawn:
        length = pen.textlength(label, font) + 4
        left, top = max(0, min(left, width - length)), max(0, top - _FONT_SIZE - 3)
        pen.rectangle([left, top, left + length, top + _FONT_SIZE + 3], color)
        pen.text((left + 2, top), label, "black", font)
    return np.array(panel)
