"""One HTML page that needs no other file."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from datagen.core.description import Phrase
from datagen.core.pictures import encode, resize
from relc_assets import ASSETS
from relmodel.evaluation import table
from relmodel.evaluation.contest import Outcome
from relmodel.evaluation.tasks import CONTROLS

_PICTURE_WIDTH = 256
_CONTROL_LINES = {"ceiling": "--", "floor_other": ":"}
Rows = list[dict[str, Any]]


def render_report(outcomes: Sequence[Outcome]) -> str:
    rows = [row for outcome in outcomes for row in outcome.rows]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "picture": _picture,
        "phrase": lambda thing: str(Phrase.of(thing)),
        "cells": lambda row: dict(zip(table.HEADERS, table.cells(row), strict=True)),
    }
    lines: defaultdict[str, defaultdict[tuple[str, str], dict[int, dict]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        lines[row["task"]][row["metric"], row["run"]][row["relations"]] = row
    broken_down = [row for row in rows if "by_predicate" in row]
    return environment.get_template("report.html.jinja").render(
        sources=list(dict.fromkeys((row["data"], row["split"]) for row in rows)),
        judges=next((row["judges"] for row in rows if "judges" in row), []),
        counts=sorted({row["relations"] for row in rows}),
        lines={task: _by_metric(entries) for task, entries in lines.items()},
        remarks=table.remarks(rows),
        charts={task: chart for task in ("generation", "editing") if (chart := _chart(task, rows))},
        broken_down=broken_down,
        predicates=sorted({name for row in broken_down for name in row["by_predicate"]}),
        galleries=[outcome for outcome in outcomes if outcome.examples],
    )


def _by_metric(entries: dict[tuple[str, str], Any]) -> list[tuple[tuple[str, str], Any]]:
    """Sets the runs side by side under each metric."""
    metrics = list(dict.fromkeys(metric for metric, _ in entries))
    return sorted(entries.items(), key=lambda entry: metrics.index(entry[0][0]))


def _chart(task: str, rows: Rows) -> str | None:
    """Accuracy against the number of relations, by the detector where there is one."""
    prefix = "" if any(row["metric"] == "ceiling" and row["n"] for row in rows) else "classifier_"
    series: defaultdict[str, Rows] = defaultdict(list)
    for row in sorted((row for row in rows if row["n"]), key=lambda row: row["relations"]):
        if (row["task"], row["metric"]) == (task, f"{prefix}accuracy"):
            series[row["run"]].append(row)
    if not series:
        return None
    figure = Figure((5.6, 3.6), layout="constrained")
    axes, labels = figure.subplots(), []
    handles: list[Any] = []
    for run, points in series.items():
        counts, values, low, high = np.array([[p["relations"], p["value"], p["low"], p["high"]] for p in points]).T
        handles.append(axes.errorbar(counts, values, np.abs([values - low, high - values]), marker="o", capsize=3))
        labels.append(run)
    for metric, style in _CONTROL_LINES.items():
        points = [row for row in rows if (row["task"], row["metric"]) == (CONTROLS, prefix + metric) and row["n"]]
        handles += axes.plot(
            [p["relations"] for p in points], [p["value"] for p in points], style, marker="_", c="gray"
        )
        labels.append(prefix + metric)
    axes.set(xlabel="relations", ylabel=f"{prefix}accuracy", ylim=(-0.03, 1.03))
    axes.set_xticks(sorted({point["relations"] for points in series.values() for point in points}))
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.spines[["top", "right"]].set_visible(False)
    for text in figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False).get_texts():
        text.set_parse_math(False)
    figure.savefig(content := io.BytesIO(), format="png", dpi=170)
    return _data_url(content.getvalue(), "png")


def _picture(pixels: np.ndarray) -> str:
    height, width, _ = pixels.shape
    if width > _PICTURE_WIDTH:
        pixels = resize(pixels, (_PICTURE_WIDTH, max(1, _PICTURE_WIDTH * height // width)))
    return _data_url(encode(pixels, "webp"), "webp")


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
