"""A preset, the data's world and a user's config, merged into a model's settings and a schedule."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.settings import from_plain, merge, read_toml
from relc_assets import ASSETS

Config = str | Path | Mapping[str, Any]
"""A TOML file, or what it would hold."""

PRESETS = ("tiny", "cpu", "gpu", "paper")
_USUAL_SCHEDULE = {"minutes": 30}  # Of a model whose presets have none.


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
        return " or ".join(f"{value:,.10g} {unit}{'' if value == 1 else 's'}" for value, unit in limits if value)


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    """What is trained, how, and for how long."""

    model: str
    preset: str
    schedule: Schedule
    settings_type: type
    base: Mapping[str, Any]  # The preset's settings.
    changes: Mapping[str, Any]  # The user's.
    source: str | Path | None = None  # The file that `changes` came from.

    @functools.cached_property
    def settings(self) -> Any:
        """They are checked on first use, since a resumed run puts its stored settings in the place of `base`."""
        with _naming(self.source):
            return from_plain(self.settings_type, merge(self.base, self.changes))


def resolve(
    settings_type: type,
    model: str,
    preset: str,
    world: str,
    changes: Mapping[str, Any],
    source: str | Path | None = None,
    presets: str | Mapping[str, Mapping[str, Any]] | None = None,
) -> TrainingPlan:
    """`presets` is as in `ModelSpec`, and by default the shipped file that has the model's name."""
    if not isinstance(presets, Mapping):
        presets = read_toml(ASSETS / "presets" / f"{presets or model}.toml")
    require_choice("preset", preset, presets or PRESETS)
    base = dict(presets.get(preset, {}))
    for own in [base.pop("models", {}).get(model, {}), base.pop("worlds", {}).get(world, {})]:
        base = merge(base, own)
    changes, usual = dict(changes), base.pop("schedule", _USUAL_SCHEDULE)
    asked = changes.pop("schedule", {})
    with _naming(source):
        require(isinstance(asked, Mapping), f"schedule must be a table, not {asked!r}.")
        if asked.keys() & {"minutes", "steps"}:
            usual = {key: value for key, value in usual.items() if key not in ("minutes", "steps")}
        schedule = from_plain(Schedule, merge(usual, asked), "schedule")
        require(schedule.minutes or schedule.steps, "schedule needs minutes or steps.")
    return TrainingPlan(
        model=model,
        preset=preset,
        schedule=schedule,
        settings_type=settings_type,
        base=base,
        changes=changes,
        source=source,
    )


def read_config(config: Config | None) -> dict[str, Any]:
    if isinstance(config, Mapping):
        return dict(config)
    return read_toml(Path(config)) if config else {}


def flatten(table: Mapping[str, Any]) -> dict[str, Any]:
    """The values of nested tables, by dotted keys: {"planner.chains": 6}."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": each for inner, each in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def unflatten(flat: Mapping[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for dotted_key, value in flat.items():
        *parents, key = dotted_key.split(".")
        functools.reduce(lambda outer, name: outer.setdefault(name, {}), parents, table)[key] = value
    return table


@contextmanager
def _naming(source: str | Path | None) -> Iterator[None]:
    try:
        yield
    except RelcError as error:
        raise RelcError(f"{source}: {error}" if source else str(error)) from None
