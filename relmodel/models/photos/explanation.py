"""Draws what each statement's energy rests on."""

import numpy as np

from datagen.core.pictures import captioned, tile
from datagen.language.description import Description
from relmodel.core.box_drawing import draw_boxes
from relmodel.models.photos.hypotheses import PhotoHypotheses

_PANEL_WIDTH, _PANELS_IN_ROW = 420, 3


def draw_grounding(pixels: np.ndarray, hypotheses: PhotoHypotheses, description: Description) -> np.ndarray:
    """A panel for each statement, with the boxes of its subject and its object, and the detector's scores."""
    chosen, assigned, energies = hypotheses.ground(description)
    panels = {}
    for statement, clause, energy in zip(chosen.statements, chosen.clauses, energies, strict=True):
        boxes, labels, caption = [], [], f"energy {energy:.2f}: {clause.described(chosen.vocabulary)}"
        for end in (end for end in (statement.subject, statement.object) if end is not None):
            if (score := hypotheses.score(assigned[end], chosen.phrases[end])) is None:
                caption += f" (no box for the {chosen.phrases[end]})"
            else:
                boxes.append(hypotheses.boxes[assigned[end]].tolist())
                labels.append(f"{chosen.phrases[end]} {score:.2f}")
        panels[statement] = captioned(draw_boxes(pixels, boxes, labels, _PANEL_WIDTH), caption, 2)
    return tile(list(panels.values()), _PANELS_IN_ROW, gap=6)
