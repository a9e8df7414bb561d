"""Results as text, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any

HEADERS = ("run", "task", "metric", "relations", "value", "95% interval", "chance", "n")
_NOT_RATES = {"extra_objects": ".2f", "layout_spread": ".3f", "fd_dinov2": ".0f", "kid": ".2f"}


def cells(row: Mapping[str, Any]) -> list[str]:
    """A row of results under `HEADERS`."""
    form = _NOT_RATES.get(row["metric"].removesuffix("_real"), ".1%")
    value = "not run" if row.get("reason") else "none" if row["value"] is None else format(row["value"], form)
    interval = "" if row["low"] is None else f"{row['low']:{form}} to {row['high']:{form}}"
    chance = format(row["chance"], form) if "chance" in row else ""
    return [row["run"], row["task"], row["metric"], str(row["relations"]), value, interval, chance, str(row["n"])]


def remarks(rows: list[dict[str, Any]]) -> list[str]:
    """What has to be read with the table."""
    found = [f"{row['run']}, {row['task']}: {row['reason']}" for row in rows if row.get("reason")]
    if not all(row.get("independent", True) for row in rows):
        found.append("The judges are not independent: they trained on this data's own train split.")
    return list(dict.fromkeys(found))
