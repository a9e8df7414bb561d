"""One picture's Visual Genome annotations, of any version, as a clean graph."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from datagen.core.scene import Relation
from datagen.core.vocabulary import tidy
from datagen.formats.importing import MALFORMED

Box = tuple[int, int, int, int]


@dataclass
class Graph:
    """An object is known by its id, by an id that was merged into it, or by its name and box."""

    size: tuple[int, int]
    things: list[tuple[str, Box]] = field(default_factory=list)
    attributes: dict[int, list[str]] = field(default_factory=dict)
    relations: list[Relation] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    _known: dict[Any, int | None] = field(default_factory=dict)

    def add(self, kind: str, entries: list[Any]) -> None:
        """Takes a list from objects.json, relationships.json or attributes.json, in that order."""
        for entry in entries:
            try:
                if kind == "relationships":
                    self._relate(entry)
                elif (index := self._find(entry)) is not None:
                    self.attributes.setdefault(index, []).extend(map(tidy, entry.get("attributes") or ()))
            except MALFORMED:
                self.skipped[f"entries of {kind}.json with missing or malformed fields"] += 1

    def _relate(self, entry: dict[str, Any]) -> None:
        subject, predicate, other = self._find(entry["subject"]), tidy(entry["predicate"]), self._find(entry["object"])
        if subject is None or other is None or not predicate:
            self.skipped["relations without a predicate or a usable end"] += 1
        elif subject == other:
            self.skipped["relations of an object with itself"] += 1
        elif (subject, predicate, other) in self.relations:
            self.skipped["relations that repeat another"] += 1
        else:
            self.relations.append(Relation(subject, predicate, other))

    def _find(self, entry: dict[str, Any]) -> int | None:
        """The index of the object, which is added if it is new. None if it has no name or no area."""
        ids = [entry["object_id" if "object_id" in entry else "id"], *entry.get("merged_object_ids", ())]
        names = [entry["name"]] if "name" in entry else entry["names" if "names" in entry else "object_names"]
        x, y, across, down = (int(entry[key]) for key in "xywh")
        box = (max(0, x), max(0, y), min(self.size[0], x + across), min(self.size[1], y + down))
        thing = (next(filter(None, map(tidy, names)), ""), box)

        if matches := [key for key in (*ids, thing) if key in self._known]:
            index = self._known[matches[0]]
        elif thing[0] and box[0] < box[2] and box[1] < box[3]:
            index = len(self.things)
            self.things.append(thing)
        else:
            index = None
            self.skipped["objects without a name or an area"] += 1
        for key in (*ids, thing):
            self._known.setdefault(key, index)
        return index
