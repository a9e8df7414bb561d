"""Finds the pictures of an evaluation that are unlike those its models and judges learned from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from relmodel.core.familiarity import PictureCheck, warn
from relmodel.core.picture_statistics import Thumbnail
from relmodel.evaluation.metrics.intervals import Estimate, rate
from relmodel.evaluation.tasks import CONTROLS, TASKS, ZERO_SHOT_TASK
from relmodel.evaluation.tasks.context import TaskContext

_SCENES_CHECKED = 50  # Of a data set's, for each task. Generated pictures are all checked.
WARNING_SHARE = 0.05  # Among hundreds of pictures, a few false alarms are to be expected.
_READING = {"edit": "edit", "rank": "retrieve", "choose": "retrieve", "parse": "parse", "ask": "ask"}


class Finding(NamedTuple):
    source: str  # The model that made the pictures, or the data set that holds them.
    check: PictureCheck
    verdicts: list[str | None]  # For each picture, as `PictureCheck.verdict` gives it.


def check_task(
    task: str, context: TaskContext, metrics: dict[str, Estimate]
) -> tuple[list[Finding], dict[str, Estimate]]:
    """The findings, and for pictures that no run has made, the share that is unfamiliar to each judge."""
    model, judges = context.model, context.judges
    # The classifier is not given pictures of another shape than the data's.
    has_classified = any(numbers["n"] for name, numbers in metrics.items() if name.startswith("classifier_"))
    by_metric = _checks({"unfamiliar": judges.detector, "classifier_unfamiliar": has_classified and judges.classifier})
    if task == "generation":
        made = (model.generate(case, sample) for case in context.cases for sample in range(model.samples))
        findings = _check(model.name, made, by_metric, "judge")
        shares = {
            metric: rate([each is not None for each in finding.verdicts], model.samples)
            for metric, finding in zip(by_metric, findings, strict=True)
        }
        return findings, {} if model.identity else shares
    source, scenes = str(context.data.path), (case.picture() for case in context.cases[:_SCENES_CHECKED])
    if task == CONTROLS:
        return _check(source, scenes, by_metric, "judge"), {}
    if task != ZERO_SHOT_TASK and (ability := _READING.get(str(TASKS[task].ability))):  # Its scenes are new by design.
        return _check(source, scenes, _checks({"model": model.model}), ability), {}
    return [], {}


def warn_of_findings(findings: Iterable[Finding]) -> None:
    """One warning for the whole evaluation."""
    pooled: defaultdict[tuple[str, PictureCheck], list[str | None]] = defaultdict(list)
    for source, check, verdicts in findings:
        pooled[source, check] += verdicts
    warn(
        check.message(verdicts, source)
        for (source, check), verdicts in pooled.items()
        if sum(each is not None for each in verdicts) > WARNING_SHARE * len(verdicts)
    )


def _checks(readers: dict[str, Any]) -> dict[str, PictureCheck]:
    found = {key: getattr(reader, "picture_check", None) for key, reader in readers.items()}
    return {key: check for key, check in found.items() if isinstance(check, PictureCheck)}


def _check(source: str, pictures: Iterator[np.ndarray], checks: dict[str, PictureCheck], ability: str) -> list[Finding]:
    findings = [Finding(source, check, []) for check in checks.values()]
    for picture in map(Thumbnail, pictures if checks else ()):
        for finding in findings:
            finding.verdicts.append(finding.check.verdict(picture, ability))
    return findings
