"""One HTML page that needs no other file."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from datagen.core.pictures import encode, resize
from datagen.core.scene import SceneObject
from datagen.language.description import Phrase
from relc_assets import ASSETS
from relmodel.evaluation import table
from relmodel.evaluation.charts import Rows, accuracy_chart, data_url, recall_charts
from relmodel.evaluation.definitions import CLASSIFIER, REAL, Definition, define, is_headline, task_title
from relmodel.evaluation.metrics.failures import faults
from relmodel.evaluation.runner import JobResult
from relmodel.evaluation.tasks import CONTROLS, TASKS
from relmodel.evaluation.unfamiliar import WARNING_SHARE

_PICTURE_WIDTH = 256
_MARKER_WIDTH = 0.11  # Of the picture's.
_BLIND = {"probes": "text_only", "questions": "question_only"}  # Each task's control that sees no picture.
_Line = dict[int | None, dict[str, Any]]  # Rows by their number of relations, which is None for whole scenes.


class _Card(NamedTuple):
    """One metric of one task."""

    task: str
    metric: str
    definition: Definition
    runs: dict[str, _Line]
    references: dict[str, _Line]  # What the runs' figures stand beside, by its name.

    @property
    def counts(self) -> list[int | None]:
        return sorted({count for line in self.runs.values() for count in line}, key=lambda count: count or 0)


class _Marker(NamedTuple):
    """A number below a picture, with a line to its object. Places are shares of the picture."""

    number: int
    thing: SceneObject
    x: float
    y: float
    label_x: float


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "picture": _picture,
        "phrase": lambda thing: str(Phrase.of(thing)),
        "cells": lambda row: dict(zip(table.HEADERS, table.cells(row), strict=True)),
        "definition": lambda row: define(row["task"], row["metric"]),
        "task_title": task_title,
        "percent": "{:.1%}".format,
        "faults": faults,
        "markers": _markers,
    }
    return environment.get_template(name)


def render_report(results: Sequence[JobResult]) -> str:
    rows = [row for result in results for row in result.rows]
    cards = _cards(rows)
    broken_down = [row for row in rows if row.get("by_predicate")]
    return template("report.html.jinja").render(
        sources=list(dict.fromkeys((row["data"], row["split"]) for row in rows)),
        judges=next((row["judges"] for row in rows if "judges" in row), []),
        headlines=_headlines(cards),
        unfamiliar=list(dict.fromkeys(row["run"] for row in rows if _is_often_unfamiliar(row))),
        remarks=table.remarks(rows),
        failures=[row for row in rows if "failures" in row],
        broken_down=broken_down,
        charts={task: chart for task in ("generation", "editing") if (chart := accuracy_chart(task, rows))},
        tasks={task: [card for card in cards.values() if card.task == task] for task, _ in cards},
        recalls=table.recall_table(rows),
        recall_charts=recall_charts(rows),
        galleries=[result for result in results if result.examples],
    )


def _cards(rows: Rows) -> dict[tuple[str, str], _Card]:
    """By task and metric. What was not measured has a remark instead."""
    lines: defaultdict[tuple[str, str], defaultdict[str, _Line]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        if row["n"] and not table.is_recall(row):
            lines[row["task"], row["metric"]][row["run"]][row["relations"]] = row
    return {key: _Card(*key, define(*key), dict(runs), {}) for key, runs in lines.items()}


def _headlines(cards: dict[tuple[str, str], _Card]) -> list[_Card]:
    """Each task's main metric, beside the judge's ceiling or its own control."""
    main = []
    for task in dict.fromkeys(task for task, _ in cards):
        metric = TASKS[task].metric if task in TASKS else next(metric for own, metric in cards if own == task)
        if card := cards.get((task, metric)) or cards.get((task, CLASSIFIER + metric)):
            keys = {"real scenes": (task, card.metric + REAL), "without the picture": (task, _BLIND.get(task, ""))}
            if task in TASKS and TASKS[task].judged and metric == "accuracy":
                keys["judge's ceiling"] = (CONTROLS, card.metric.replace("accuracy", "ceiling"))
            references = {name: _merged(cards[key]) for name, key in keys.items() if key in cards}
            main.append(card._replace(references=references))
    return [card for card in main if is_headline(card.task)] or main


def _merged(card: _Card) -> _Line:
    return {count: row for line in card.runs.values() for count, row in line.items()}


def _is_often_unfamiliar(row: dict[str, Any]) -> bool:
    return row["metric"].removeprefix(CLASSIFIER) == "unfamiliar" and row["value"] > WARNING_SHARE


def _markers(objects: Sequence[SceneObject]) -> dict[int, _Marker]:
    """By each object's index, from left to right. A number lies below its object, as far as the others leave room."""
    centers = np.reshape([thing.center for thing in objects], (-1, 3))[:, :2].clip(0, 1)
    order = np.lexsort(centers.T[::-1]).tolist()
    width = min(_MARKER_WIDTH, 1 / max(1, len(order)))
    taken = width * (np.arange(len(order)) + 0.5)  # By the numbers before each, and half of its own.
    # The room to the left of each has to grow from one to the next. This is the mean of pushing right and left.
    wanted = centers[order, 0] - taken
    room = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    labels = taken + room.clip(0, 1 - width * len(order))
    return {
        index: _Marker(place + 1, objects[index], centers[index, 0], centers[index, 1], labels[place])
        for place, index in enumerate(order)
    }


def _picture(pixels: np.ndarray) -> str:
    height, width, _ = pixels.shape
    if width > _PICTURE_WIDTH:
        pixels = resize(pixels, (_PICTURE_WIDTH, max(1, _PICTURE_WIDTH * height // width)))
    return data_url(encode(pixels, "webp"), "webp")
