"""Results as text, for the terminal and the report alike."""

import json
from collections.abc import Mapping
from typing import Any

HEADERS = ("run", "task", "metric", "relations", "value", "95% interval", "chance", "n")
_NOT_RATES = {"extra_objects": ".2f", "layout_spread": ".3f", "fd_dinov2": ".0f", "kid": ".2f"}
_MAX_DECIMALS = 5


def cells(row: Mapping[str, Any]) -> list[str]:
    """A row of results under `HEADERS`."""
    form = _NOT_RATES.get(row["metric"].removesuffix("_real"), ".1%")
    value = "not run" if row.get("reason") else "none" if row["value"] is None else format(row["value"], form)
    interval = "" if row["low"] is None else _interval(row["low"], row["high"], form)
    chance = format(row["chance"], form) if "chance" in row else ""
    return [row["run"], row["task"], row["metric"], str(row["relations"] or ""), value, interval, chance, str(row["n"])]


def _interval(low: float, high: float, form: str) -> str:
    """It gets further decimals where its ends would print alike."""
    decimals, kind = int(form[1]), form[2]
    while f"{low:.{decimals}{kind}}" == f"{high:.{decimals}{kind}}" and decimals < _MAX_DECIMALS:
        decimals += 1
    return f"{low:.{decimals}{kind}} to {high:.{decimals}{kind}}"


def is_recall(row: Mapping[str, Any]) -> bool:
    """Recalls at K are many, and have a table of their own."""
    return "protocol" in row


def recall_table(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """Its headers and lines, with the runs side by side."""
    lines: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for row in filter(is_recall, rows):
        spread = "" if row["low"] is None else f" ({_interval(100 * row['low'], 100 * row['high'], '.1f')})"
        by_run = lines.setdefault((row["protocol"], row["constraint"], row["measure"]), {})
        by_run.setdefault(row["run"], []).append("none" if row["value"] is None else f"{row['value']:.1%}{spread}")
    ks = dict.fromkeys(f"K = {row['k']}" for row in filter(is_recall, rows))
    headers = ["protocol", "constraint", "measure", "run", *ks]
    return headers, [[*key, run, *values] for key, by_run in lines.items() for run, values in by_run.items()]


def remarks(rows: list[dict[str, Any]]) -> list[str]:
    """Sentences that qualify the table."""
    found = [f"{row['run']}, {row['task']}: {row['reason']}" for row in rows if row.get("reason")]
    found += [f"{row['run']}, {row['task']}: {row['note']}" for row in rows if row.get("note")]
    found += [f"{row['run']} has {row['samples']} samples of each prompt." for row in rows if "samples" in row]
    found += [f"{row['run']} samples with {json.dumps(row['config'])}." for row in rows if "config" in row]
    found += [f"{row['run']} reads text with {row['text_model']}." for row in rows if "text_model" in row]
    found += [
        f"The judge {name} has the version {version}."
        for row in rows
        for name, version in zip(row.get("judges", ()), row.get("judge_versions", ()), strict=False)
    ]
    if not all(row.get("independent", True) for row in rows):
        found.append("The judges are not independent: they trained on a model's training scenes, or on these.")
    if any(row.get("matching") == "center" for row in rows):
        found.append("This data has no boxes, so objects are matched by their centres.")
    return list(dict.fromkeys(found))
