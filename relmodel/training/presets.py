"""A preset, the data's world and a user's config, merged into a model's settings and a schedule."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.settings import from_plain, merge, read_toml
from relc_assets import ASSETS


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long to train, and how often to save. None of it changes what a step does, so a resumed run may differ."""

    minutes: float | None = None  # Training ends at whichever limit comes first.
    steps: int | None = None
    checkpoint_seconds: float = 60.0
    preview_seconds: float = 300.0

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            require(value is None or 0 < value < 1e12, f"{key} must be above 0 and below 10^12, not {value}.")

    def share_done(self, step: int, seconds: float) -> float:
        return max(step / self.steps if self.steps else 0, seconds / 60 / self.minutes if self.minutes else 0)

    def __str__(self) -> str:
        limits = [(self.minutes, "minute"), (self.steps, "step")]
        return " or ".join(f"{value:,.10g} {unit}{'s' * (value != 1)}" for value, unit in limits if value)


@dataclass(frozen=True)
class TrainingPlan:
    """What is trained, how, and for how long."""

    model: str
    preset: str
    settings: Any
    schedule: Schedule


def resolve(
    kind: type,
    model: str,
    preset: str,
    world: str,
    changes: Mapping[str, Any],
    source: str | Path | None = None,
    shared: str | None = None,
) -> TrainingPlan:
    """`source` is the file that `changes` came from, and `shared` the model whose presets this one takes."""
    presets = read_toml(ASSETS / "presets" / f"{shared or model}.toml")
    require_choice("preset", preset, presets)
    table = presets[preset]
    for own in [table.pop("models", {}).get(model, {}), table.pop("worlds", {}).get(world, {})]:
        table = merge(table, own)
    if isinstance(changes.get("schedule"), dict) and changes["schedule"].keys() & {"minutes", "steps"}:
        table["schedule"] = {key: value for key, value in table["schedule"].items() if key not in ("minutes", "steps")}
    table = merge(table, changes)
    try:
        schedule = from_plain(Schedule, table.pop("schedule", {}), "schedule")
        require(schedule.minutes or schedule.steps, "schedule needs minutes or steps.")
        return TrainingPlan(model, preset, from_plain(kind, table), schedule)
    except RelcError as error:
        raise RelcError(f"{source}: {error}" if source else str(error)) from None
