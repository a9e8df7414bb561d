"""GenEval (Ghosh et al., 2023), with a COCO detector of `transformers` in the place of mmdetection's Mask2Former."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from datagen.core.errors import require, require_choice, require_range
from datagen.core.settings import from_plain
from relmodel.core.boxes import centers, sizes
from relmodel.evaluation.metrics.intervals import Estimate, estimate, rate
from relmodel.evaluation.protocols.perception import CocoPerception, Perception
from relmodel.evaluation.protocols.prompt_files import id_of, text_of
from relmodel.evaluation.protocols.protocol import Prompt, Protocol, ScoredPrompt, Verdict

DETR = "facebook/detr-resnet-50"
COLORS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white")
_THRESHOLD, _COUNTING_THRESHOLD, _MOST_BOXES = 0.3, 0.9, 16
_MARGIN, _LEAST_COMPONENT = 0.1, 0.5
_DIRECTIONS = {"left of": (-1, 0), "right of": (1, 0), "above": (0, -1), "below": (0, 1)}


@dataclass(frozen=True)
class _Entry:
    """Of `include` or `exclude`."""

    noun: str
    count: int
    color: str | None = None
    position: tuple[str, int] | None = None  # A relation, and the index of an earlier entry.


@dataclass(frozen=True)
class _Demand:
    tag: str
    include: tuple[_Entry, ...]
    exclude: tuple[_Entry, ...]


def read(entry: Mapping[str, Any]) -> Prompt:
    remedy = "For VISOR's prompts, and for descriptions of your own, use --protocol visor."
    require(entry.get("include") and "tag" in entry, f'A prompt of GenEval has "tag" and "include". {remedy}')
    include, exclude = (_entries(entry.get(key) or [], key) for key in ("include", "exclude"))
    demand = _Demand(from_plain(str, entry["tag"], "tag"), include, exclude)
    return Prompt(id_of(entry), text_of(entry) or "", demand.tag, demand)


def _entries(listed: Any, key: str) -> tuple[_Entry, ...]:
    entries = []
    for index, given in enumerate(from_plain(tuple[dict[str, Any], ...], listed, key)):
        place = f"{key}[{index}]"
        noun = from_plain(str, given.get("class"), f"{place}.class")
        known = {name: given[name] for name in ("count", "color", "position") if name in given}
        entries.append(entry := from_plain(_Entry, {"noun": noun, **known}, place))
        require_range(f"{place}.count", entry.count, 1, _MOST_BOXES)
        if entry.color:
            require_choice("color", entry.color, COLORS)
        if entry.position:
            require_choice("position", entry.position[0], _DIRECTIONS)
            require(0 <= entry.position[1] < index, f"{place}.position has to name an earlier entry.")
    return tuple(entries)


def judge(demand: _Demand, pixels: np.ndarray, perception: Perception) -> Verdict:
    nouns = list(dict.fromkeys(entry.noun for entry in (*demand.include, *demand.exclude)))
    boxes, scores = perception.detect(pixels, nouns)
    threshold = _COUNTING_THRESHOLD if demand.tag == "counting" else _THRESHOLD
    found, labels = {}, []
    for noun, column in zip(nouns, scores.T, strict=True):
        best = column.argsort(descending=True, stable=True)[: min(_MOST_BOXES, int((column > threshold).sum()))]
        found[noun] = boxes[best]
        labels += [f"{noun} {score:.2f}" for score in column[best].tolist()]
    fault = _first_fault(demand, found, pixels, perception)
    return Verdict({"correct": not fault}, fault, torch.cat(list(found.values())).tolist(), labels)


def _first_fault(demand: _Demand, found: Mapping[str, Tensor], pixels: np.ndarray, perception: Perception) -> str:
    """Empty if there is none. `found` has each noun's boxes, the surest first."""
    for entry in demand.include:
        if len(found[entry.noun]) < entry.count:
            return f"found {len(found[entry.noun])} of {entry.count} {entry.noun}"
    for entry in demand.exclude:
        if len(found[entry.noun]) >= entry.count:
            return f"found {len(found[entry.noun])} {entry.noun}, which is too many"
    judged = [found[entry.noun][: entry.count] for entry in demand.include]
    in_pixels = torch.tensor([pixels.shape[1], pixels.shape[0]] * 2)
    for entry, boxes in zip(demand.include, judged, strict=True):
        if entry.position:
            relation, target = entry.position
            if not in_position(boxes * in_pixels, relation, judged[target] * in_pixels).all():
                return f"the {entry.noun} is not {relation} the {demand.include[target].noun}"
        for box in boxes if entry.color else ():
            if (color := perception.color(pixels, box, entry.noun, COLORS)) != entry.color:
                return f"the {entry.noun} is {color}"
    return ""


def in_position(subjects: Tensor, relation: str, objects: Tensor) -> Tensor:
    """(subjects, objects), for boxes in pixels.

    Each component of the offset between two centres is shortened by a share of the boxes' sides, and then has to be
    more than half of the whole offset's length.
    """
    offsets = centers(subjects)[:, None] - centers(objects)
    shortened = (offsets.abs() - _MARGIN * (sizes(subjects)[:, None] + sizes(objects))).clamp(min=0) * offsets.sign()
    return (shortened * torch.tensor(_DIRECTIONS[relation])).sum(-1) > _LEAST_COMPONENT * offsets.norm(dim=-1)


def metrics(scored: Sequence[ScoredPrompt], samples: int) -> dict[str, Estimate]:
    """The share of right pictures for each tag, and "overall", which is the mean of those shares."""
    found = {}
    for tag in dict.fromkeys(each.prompt.group for each in scored):
        prompts = [each for each in scored if each.prompt.group == tag]
        hits = [verdict.passes["correct"] for each in prompts for verdict in each.verdicts.values()]
        found[tag] = rate(hits, len(hits) / len(prompts))
    return {**found, "overall": found.get("overall") or _mean_of_rates(list(found.values()))}


def _mean_of_rates(rates: Sequence[Estimate]) -> Estimate:
    """The rates are independent, so the distances to their intervals' ends add in quadrature (MOVER)."""
    value = statistics.fmean(each["value"] for each in rates)
    below, above = (
        np.linalg.norm([each[end] - each["value"] for each in rates]) / len(rates) for end in ("low", "high")
    )
    return estimate(
        value, sum(each["n"] for each in rates), max(0.0, float(value - below)), min(1.0, float(value + above))
    )


GENEVAL = Protocol(
    name="geneval",
    detector=DETR,
    perception=CocoPerception,
    read=read,
    judge=judge,
    metrics=metrics,
    note=lambda detector: (
        f"these are not the official figures. The detector is {detector}, not mmdetection's Mask2Former, "
        "and colours are those that CLIP ViT-B/32 sees in a box, not ViT-L/14 in a mask."
    ),
    explanation="Each tag has the share of its pictures that show all that is asked. overall is the mean of the tags.",
)
