"""The titles and definitions of tasks and metrics. They are written in relc_assets/metrics.toml."""

import functools
from typing import Any, NamedTuple

from datagen.core.settings import read_toml
from relc_assets import ASSETS

CLASSIFIER, REAL = "classifier_", "_real"


class Definition(NamedTuple):
    title: str
    text: str


def task_title(task: str) -> str:
    return _table(task).get("title", task)


def is_headline(task: str) -> bool:
    return _table(task).get("headline", True)


def define(task: str, metric: str) -> Definition:
    """A metric that the file lacks has its key as its title, and no text."""
    listed = _table(task).get("metrics", {})
    if metric in listed:
        return Definition(*listed[metric])
    if metric.startswith(CLASSIFIER):
        title, text = define(task, metric.removeprefix(CLASSIFIER))
        return Definition(f"{title}, for the classifier", f"{text} Here the judge is the classifier, not the detector.")
    if metric.endswith(REAL):
        title, text = define(task, metric.removesuffix(REAL))
        return Definition(f"{title}, of real scenes", f"{text} Here real scenes take the model's place.")
    for key, (title, text) in listed.items():
        start, is_pattern, end = key.partition("*")
        if is_pattern and metric.startswith(start) and metric.endswith(end):
            part = metric.removeprefix(start).removesuffix(end).replace("_", " ")
            return Definition(title.format(part), text.format(part))
    return Definition(metric, "")


@functools.cache
def _table(task: str) -> dict[str, Any]:
    return read_toml(ASSETS / "metrics.toml").get(task, {})
