"""Draws what each statement's energy rests on."""

import numpy as np
from PIL import Image, ImageDraw

from datagen.core.pictures import captioned, resize, tile
from datagen.language.description import Description
from relmodel.models.grounded.sighting import Sighting

_WIDTH, _RADIUS = 320, 9
_PANELS_IN_ROW = 4


def drawn_findings(pixels: np.ndarray, sighting: Sighting, description: Description) -> np.ndarray:
    """A panel for each statement, with a disc on its subject and a ring on its object."""
    assert sighting.layout.centers is not None
    size = (_WIDTH, min(4 * _WIDTH, max(1, round(_WIDTH * pixels.shape[0] / pixels.shape[1]))))
    backdrop, centers = resize(pixels, size), sighting.layout.centers[0].cpu().numpy() * size
    panels = []
    for clause in dict.fromkeys(description.clauses):
        finding, panel = sighting.finding(clause), Image.fromarray(backdrop)
        ends = [centers[end] for end in (finding.subject, finding.object) if end is not None]
        pen = ImageDraw.Draw(panel)
        for color, width in (("black", 5), ("white", 3)):
            pen.line([tuple(end) for end in ends], color, width)
            for end, fill in zip(ends, ("white", None), strict=False):
                reach = _RADIUS + width / 2
                pen.ellipse([*(end - reach), *(end + reach)], fill, color, width)
        panels.append(captioned(np.array(panel), f"energy {finding.energy:.2f}: {clause}", 2))
    return tile(panels, _PANELS_IN_ROW, gap=6)
