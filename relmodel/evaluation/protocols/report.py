"""A protocol's report: the figures, and the first passes and failures with their detections drawn."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from datagen.core.pictures import read_picture
from relmodel.core.box_drawing import draw_boxes
from relmodel.evaluation import table
from relmodel.evaluation.protocols.protocol import Protocol, ScoredPrompt
from relmodel.evaluation.report import template

_EXAMPLES, _MOST_GROUPS, _MOST_BOXES, _WIDTH = 6, 12, 8, 256


class _Example(NamedTuple):
    drawing: np.ndarray
    prompt: str
    file: str
    reason: str


def render_report(protocol: Protocol, rows: list[dict[str, Any]], scored: Sequence[ScoredPrompt], folder: Path) -> str:
    return template("protocol.html.jinja").render(
        protocol=protocol,
        rows=rows,
        groups=list(rows[0].get("by_group", {})),
        remarks=table.remarks(rows),
        galleries=_galleries(scored, folder),
    )


def _galleries(scored: Sequence[ScoredPrompt], folder: Path) -> dict[str, dict[str, list[_Example]]]:
    """By group, and then by "Passes" and "Failures". A prompt gives each of them one picture at most."""
    groups = list(dict.fromkeys(each.prompt.group for each in scored))[:_MOST_GROUPS]
    galleries: dict[str, dict[str, list[_Example]]] = {group: {"Passes": [], "Failures": []} for group in groups}
    for prompt, verdicts in (each for each in scored if each.prompt.group in galleries):
        for title, examples in galleries[prompt.group].items():
            alike = (name for name, each in verdicts.items() if next(iter(each.passes.values())) == (title == "Passes"))
            if len(examples) < _EXAMPLES and (name := next(alike, None)):
                _, reason, boxes, labels = verdicts[name]
                drawing = draw_boxes(read_picture(folder / name), boxes[:_MOST_BOXES], labels[:_MOST_BOXES], _WIDTH)
                examples.append(_Example(drawing, prompt.text, name, reason))
    return galleries
