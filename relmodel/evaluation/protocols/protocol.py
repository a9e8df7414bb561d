"""What a protocol is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from relmodel.evaluation.metrics.intervals import Estimate
from relmodel.evaluation.protocols.perception import Perception


class Prompt(NamedTuple):
    id: str | None  # None: its pictures are named by its place in the file.
    text: str
    group: str  # What the report sorts it under: its tag, its relation or its number of relations.
    demand: Any  # What a picture has to show, in the protocol's own form. None: the protocol leaves it out.


class Verdict(NamedTuple):
    passes: dict[str, bool]  # By check. The first is the protocol's own verdict.
    reason: str  # Why a check failed. It is empty if none did.
    boxes: list[list[float]]  # x0, y0, x1, y1 from 0 to 1
    labels: list[str]  # For each box, such as "cup 0.42".


class ScoredPrompt(NamedTuple):
    prompt: Prompt
    verdicts: dict[str, Verdict]  # By the picture's path inside the folder.


@dataclass(frozen=True, kw_only=True)
class Protocol:
    name: str
    detector: str  # The usual one.
    perception: type[Perception]
    read: Callable[[Mapping[str, Any]], Prompt]  # From one entry of a prompts file.
    judge: Callable[[Any, np.ndarray, Perception], Verdict]  # From a prompt's demand and a picture.
    # From the prompts, and the usual number of pictures that each has.
    metrics: Callable[[Sequence[ScoredPrompt], int], dict[str, Estimate]]
    note: Callable[[str], str]  # What qualifies the figures, given the detector's name.
    explanation: str  # Of the metrics, for the report.
