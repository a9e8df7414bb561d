"""One HTML page that needs no other file."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np

from datagen.core.pictures import encode, resize
from datagen.language.description import Phrase
from relc_assets import ASSETS
from relmodel.evaluation import table
from relmodel.evaluation.charts import accuracy_chart, data_url, recall_charts
from relmodel.evaluation.runner import JobResult

_PICTURE_WIDTH = 256


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "picture": _picture,
        "phrase": lambda thing: str(Phrase.of(thing)),
        "cells": lambda row: dict(zip(table.HEADERS, table.cells(row), strict=True)),
    }
    return environment.get_template(name)


def render_report(results: Sequence[JobResult]) -> str:
    rows = [row for result in results for row in result.rows]
    lines: defaultdict[str, defaultdict[tuple[str, str], dict[int, dict]]] = defaultdict(lambda: defaultdict(dict))
    for row in (row for row in rows if row["relations"]):
        lines[row["task"]][row["metric"], row["run"]][row["relations"]] = row
    broken_down = [row for row in rows if "by_predicate" in row]
    return template("report.html.jinja").render(
        sources=list(dict.fromkeys((row["data"], row["split"]) for row in rows)),
        judges=next((row["judges"] for row in rows if "judges" in row), []),
        counts=sorted({row["relations"] for row in rows if row["relations"]}),
        whole_scenes=[row for row in rows if not row["relations"] and not table.is_recall(row)],
        recalls=table.recall_table(rows),
        recall_charts=recall_charts(rows),
        lines={task: _by_metric(entries) for task, entries in lines.items()},
        remarks=table.remarks(rows),
        charts={task: chart for task in ("generation", "editing") if (chart := accuracy_chart(task, rows))},
        broken_down=broken_down,
        predicates=sorted({name for row in broken_down for name in row["by_predicate"]}),
        galleries=[result for result in results if result.examples],
    )


def _by_metric(entries: dict[tuple[str, str], Any]) -> list[tuple[tuple[str, str], Any]]:
    """Sorted so that the runs stand next to each other under each metric."""
    metrics = list(dict.fromkeys(metric for metric, _ in entries))
    return sorted(entries.items(), key=lambda entry: metrics.index(entry[0][0]))


def _picture(pixels: np.ndarray) -> str:
    height, width, _ = pixels.shape
    if width > _PICTURE_WIDTH:
        pixels = resize(pixels, (_PICTURE_WIDTH, max(1, _PICTURE_WIDTH * height // width)))
    return data_url(encode(pixels, "webp"), "webp")
