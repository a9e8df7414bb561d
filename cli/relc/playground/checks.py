"""Ticks and crosses: by the judge of the model's world as far as there is one, and otherwise by the model itself."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from datagen.core.scene import SceneObject
from datagen.language.description import Description, Phrase
from relc.playground.models import WorldJudge
from relc.playground.results import Check
from relmodel.api.descriptions import failing_statements
from relmodel.core.edits import ObjectEdit
from relmodel.core.judging import Detections, stated_predicates
from relmodel.core.model import Model


class Checked(NamedTuple):
    checks: list[list[Check]]  # For each picture.
    remark: str  # Who checked.


def statements(meaning: Description | str) -> list[Description]:
    """Each statement on its own. A description with "or" or "between" stays whole, and free text has none."""
    if not isinstance(meaning, Description):
        return []
    if len(meaning.alternatives) > 1:
        return [meaning]
    return [clause.described(meaning.vocabulary) for clause in meaning.clauses]


def check_description(
    model: Model, judge: WorldJudge | None, pictures: Sequence[np.ndarray], text: str, meaning: Description | str
) -> Checked:
    if not isinstance(meaning, Description):
        return Checked([[] for _ in pictures], "This model reads free text, so nothing is checked.")
    parts, found = statements(meaning), judge.read(pictures) if judge else []
    unjudged = [part for part in parts if not found or not stated_predicates(part) <= found[0].predicates]
    failures = failing_statements(model, pictures, text) if unjudged else []

    def check(index: int, part: Description) -> Check:
        if part not in unjudged:
            return Check(str(part), found[index].satisfies(part))
        if (failing := failures[index]) is None:
            return Check(str(part), None)
        holds = not failing if len(parts) == 1 else str(part) not in failing
        return Check(f"{part} (own check)" if judge else str(part), holds)

    checks = [[check(index, part) for part in parts] for index in range(len(pictures))]
    if len(parts) > 1 and not unjudged:
        for own, seen in zip(checks, found, strict=True):
            own.append(Check("all of these at once", seen.satisfies(meaning)))
    return Checked(checks, _remark(judge, has_own_check=bool(failures) and failures[0] is not None))


def check_objects(before: Detections, after: Detections, edits: Sequence[ObjectEdit]) -> list[Check]:
    """That each removal and change took place, and that the other objects are still there."""
    named = [edit.meaning.phrases[0] for edit in edits]
    others = [thing for thing in before.objects if not any(phrase.fits(thing) for phrase in named)]
    checks = []
    for edit, phrase in zip(edits, named, strict=True):
        if edit.target is None:
            is_gone = _count(phrase, after.objects) < _count(phrase, before.objects)
            checks.append(Check(f"removed: {edit.text}", is_gone))
        else:
            wanted = edit.target.merged(phrase)
            is_changed = _count(wanted, after.objects) > _count(wanted, others)
            checks.append(Check(f"changed: {edit.text}, to {wanted}", is_changed))
    lost = _kinds(others) - _kinds(after.objects)
    text = f"no object is lost (missing: {', '.join(map(str, lost))})" if lost else "no object is lost"
    return [*checks, Check(text, not lost)]


def judged_by(judge: WorldJudge) -> str:
    return f"The checks are by {judge.name}, a detector that has no part in making the pictures."


def is_miss(checks: Sequence[Check]) -> bool:
    return any(check.holds is False for check in checks)


def is_match(checks: Sequence[Check]) -> bool:
    return bool(checks) and all(check.holds for check in checks)


def _remark(judge: WorldJudge | None, has_own_check: bool) -> str:
    if judge:
        own = " What it cannot judge gets the model's own check, which is less strict." if has_own_check else ""
        return judged_by(judge) + own
    if has_own_check:
        return "No shipped judge fits this model, so the checks are the model's own, which are less strict."
    return "No shipped judge fits this model, so nothing is checked."


def _count(phrase: Phrase, objects: Sequence[SceneObject]) -> int:
    return sum(map(phrase.fits, objects))


def _kinds(objects: Sequence[SceneObject]) -> Counter[Phrase]:
    return Counter(Phrase.of(thing, ("color", "shape")) for thing in objects)
