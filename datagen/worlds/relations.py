"""A world's own predicates: the `[relations.NAME]` tables of its config, and the records that follow from them."""

import functools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from datagen.core.errors import require
from datagen.core.predicates import Predicate, Rule
from datagen.core.settings import read_toml
from relc_assets import ASSETS

_PARAMETERS = {
    "distance": ("at_most", "at_least"),
    "volume": ("ratio",),
    "height": ("ratio",),
    "size": (),
    "facing": ("within",),
}


@dataclass(frozen=True)
class InverseConfig:
    name: str
    words: tuple[str, ...] = ()  # Empty: the name.


@dataclass(frozen=True)
class RelationConfig:
    rule: Literal["distance", "volume", "height", "size", "facing"]
    at_most: float | None = None
    at_least: float | None = None
    ratio: float | None = None
    within: float | None = None  # Degrees.
    words: tuple[str, ...] = ()  # Empty: the name.
    inverse: InverseConfig | None = None

    def __post_init__(self) -> None:
        own = _PARAMETERS[self.rule]
        takes = " or ".join(own) or "no number"
        given = [key for key in ("at_most", "at_least", "ratio", "within") if getattr(self, key) is not None]
        for key in given:
            require(key in own, f"{key} does not belong to the rule '{self.rule}', which takes {takes}.")
            require(getattr(self, key) > 0, f"{key} must be more than 0, not {getattr(self, key):g}.")
        require(given or not own, f"rule '{self.rule}' needs {takes}.")
        require((self.at_least or 0) < (self.at_most or math.inf), "at_least must be less than at_most.")
        require((self.ratio or 1) >= 1, "ratio must be 1 or more. For the smaller or shorter one, name an inverse.")
        require((self.within or 0) < 180, "within must be less than 180 degrees.")
        require(
            not (self.inverse and self.rule == "distance"),
            "inverse cannot be given: a distance is the same both ways. For its opposite, add a table with "
            f"{'at_least' if self.at_most else 'at_most'}.",
        )


def predicate_records(relations: Mapping[str, RelationConfig], sizes: Mapping[str, float]) -> tuple[Predicate, ...]:
    """One record for each table, followed by one for its inverse if it names one. `sizes` are the world's."""
    order = tuple(sorted(sizes, key=lambda size: sizes[size]))
    records = [record for name, table in relations.items() for record in _records(name, table, order)]
    return tuple(
        replace(record, excludes=tuple(other.name for other in records if _exclusive(record.rule, other.rule)))
        for record in records
    )


@functools.cache
def shipped_fronts() -> dict[str, str]:
    """The front of each shipped design that has one."""
    return {design: side for side, designs in read_toml(ASSETS / "fronts.toml").items() for design in designs}


def _records(name: str, table: RelationConfig, sizes: tuple[str, ...]) -> list[Predicate]:
    rule = Rule(kind=table.rule, at_most=table.at_most, at_least=table.at_least, ratio=table.ratio, within=table.within)
    if table.rule == "size":
        require(len(sizes) > 1, f"relations.{name}: the rule 'size' needs at least two entries under sizes.")
        rule = replace(rule, order=sizes)
    if not table.inverse:
        return [_record(name, table.words, rule, inverse=name if table.rule == "distance" else None)]
    return [
        _record(name, table.words, rule, inverse=table.inverse.name),
        _record(table.inverse.name, table.inverse.words, replace(rule, converse=True), inverse=name),
    ]


def _record(name: str, words: tuple[str, ...], rule: Rule, inverse: str | None) -> Predicate:
    for text in (name, *words):
        require(re.fullmatch(r"\w+([ '-]\w+)*", text), f"{text!r} cannot name a relation: use letters and spaces.")
    return Predicate(
        name=name,
        words=words or (name.replace("_", " "),),
        inverse=inverse,
        mirrored=name,
        transitive=rule.kind in ("volume", "height", "size"),
        rule=rule,
    )


def _exclusive(first: Rule | None, second: Rule | None) -> bool:
    """Whether no ordered pair of objects meets both rules, apart from a pair exactly on a shared threshold."""
    if first is None or second is None or first.kind != second.kind:
        return False
    if first.kind == "distance":
        least = max(first.at_least or 0, second.at_least or 0)
        return least >= min(first.at_most or math.inf, second.at_most or math.inf)
    return first.kind != "facing" and first.converse != second.converse
