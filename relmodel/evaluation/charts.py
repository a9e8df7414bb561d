"""The report's charts, as data URLs."""

import base64
import io
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from relmodel.evaluation.tasks import CONTROLS

_CONTROL_LINES = {"ceiling": ("--", "judge's ceiling"), "floor_other": (":", "floor: another scene's description")}
_WIDTH, _LEGEND_LINE = 4.2, 0.22  # In inches. At this width the text can be read on a phone.
_MAX_LABEL = 44
_MAX_BARS = 50  # Of a run: the most frequent predicates.
Rows = list[dict[str, Any]]


def accuracy_chart(task: str, rows: Rows) -> str | None:
    """Accuracy against the number of relations, by the detector where there is one."""
    prefix = "" if any(row["metric"] == "ceiling" and row["n"] for row in rows) else "classifier_"
    series: defaultdict[str, Rows] = defaultdict(list)
    for row in sorted((row for row in rows if row["n"] and row["relations"]), key=lambda row: row["relations"]):
        if (row["task"], row["metric"]) == (task, f"{prefix}accuracy"):
            series[row["run"]].append(row)
    if len({point["relations"] for points in series.values() for point in points}) < 2:
        return None
    figure = Figure((_WIDTH, 2.6 + _LEGEND_LINE * (len(series) + 2)), layout="constrained")
    axes, labels = figure.subplots(), []
    handles: list[Any] = []
    for run, points in series.items():
        counts, values, low, high = np.array([[p["relations"], p["value"], p["low"], p["high"]] for p in points]).T
        handles.append(axes.errorbar(counts, values, np.abs([values - low, high - values]), marker="o", capsize=3))
        labels.append(run)
    for metric, (style, label) in _CONTROL_LINES.items():
        points = [row for row in rows if (row["task"], row["metric"]) == (CONTROLS, prefix + metric) and row["n"]]
        handles += axes.plot(
            [p["relations"] for p in points], [p["value"] for p in points], style, marker="_", c="gray"
        )
        labels.append(label)
    axes.set(xlabel="relations", ylabel="accuracy, by the classifier" if prefix else "accuracy", ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.set_xticks(sorted({point["relations"] for points in series.values() for point in points}))
    return _with_legend(figure, handles, labels)


def recall_charts(rows: Rows) -> dict[str, str]:
    """By title: the recall of each predicate, the most frequent first."""
    groups: defaultdict[str, Rows] = defaultdict(list)
    for row in (row for row in rows if row.get("recall_by_predicate")):
        groups[f"{row['protocol']}, {row['constraint']} constraint, K = {row['k']}"].append(row)
    return {title: _bars(group) for title, group in groups.items()}


def _bars(rows: Rows) -> str:
    names, width = list(rows[0]["recall_by_predicate"])[:_MAX_BARS], 0.8 / len(rows)
    height = 0.8 + _LEGEND_LINE * len(rows) + (0.14 + 0.05 * len(rows)) * len(names)
    figure = Figure((_WIDTH, height), layout="constrained")
    axes, handles = figure.subplots(), []
    for place, row in enumerate(rows):
        recalls = [row["recall_by_predicate"][name]["value"] for name in names]
        handles.append(axes.barh(np.arange(len(names)) - 0.4 + place * width, recalls, width, align="edge"))
    axes.set(xlabel="recall", xlim=(0, 1.03), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.set_yticks(range(len(names)), names, parse_math=False)
    return _with_legend(figure, handles, [row["run"] for row in rows])


def _with_legend(figure: Figure, handles: list[Any], labels: list[str]) -> str:
    (axes,) = figure.axes
    labels = [each if len(each) <= _MAX_LABEL else f"…{each[-_MAX_LABEL:]}" for each in labels]
    axes.spines[["top", "right"]].set_visible(False)
    for text in figure.legend(handles, labels, loc="outside lower center", frameon=False).get_texts():
        text.set_parse_math(False)
    figure.savefig(content := io.BytesIO(), format="png", dpi=200)
    return data_url(content.getvalue(), "png")


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
