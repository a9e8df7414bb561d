"""A scene's twin: the same objects, with one relation reversed and as little else changed as possible."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from datagen.core.geometry import stacked_pairs
from datagen.core.scene import Scene, SceneObject, as_vector
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, Phrase, Statement
from datagen.language.logic import holds
from datagen.worlds import settling
from datagen.worlds.outlines import Footprint
from datagen.worlds.recipe import REVERSIBLE_RULES, Recipe
from datagen.worlds.rejection import Rejected
from datagen.worlds.sampling import require_in_view, seen_by
from datagen.worlds.selection import Selection

_MOST_CLAIMS = 12  # Of a crowd, only the nearest neighbours are tried, since few objects stand between them.
_CLEAR_SHARE = 0.04  # Of the picture's shorter side: how far apart two objects must look for a relation to be plain.


class Claim(NamedTuple):
    """A caption as statements about a scene's objects, and the place of the one that the twin reverses."""

    statements: tuple[Statement, ...]
    place: int

    @property
    def pair(self) -> frozenset[int | None]:
        return frozenset((self.statements[self.place].subject, self.statements[self.place].object))

    @property
    def reversed(self) -> "Claim":
        subject, predicate, other, _ = self.statements[self.place]
        assert other is not None
        before, after = self.statements[: self.place], self.statements[self.place + 1 :]
        return Claim((*before, Statement(other, predicate, subject), *after), self.place)


def described(scene: Scene, statements: Sequence[Statement], vocabulary: Vocabulary) -> Description:
    """The statements, whose ends are indices of objects, with each object named by all its attributes."""
    return Description.any_of([Description(tuple(map(Phrase.of, scene.objects)), tuple(statements), vocabulary)])


def are_true(statements: Sequence[Statement], scene: Scene) -> bool:
    return all(name is None or ((a, name, b) in scene.relations) != negated for a, name, b, negated in statements)


def plain_claims(recipe: Recipe, scene: Scene, asked: tuple[Statement, ...]) -> list[Claim]:
    """The captions that state `asked` and have a relation that a twin could reverse, and that is plain to see."""
    vocabulary = recipe.world.vocabulary
    places = [i for i, each in enumerate(asked) if not each.negated and _kind(each, vocabulary) in REVERSIBLE_RULES]
    claims = [Claim(asked, place) for place in places]
    for a, name, b in () if claims else scene.relations:
        kept = tuple(each for each in asked if each.predicate or each.subject not in (a, b))
        claims.append(Claim((*kept, Statement(a, name, b)), len(kept)))
    return [claim for claim in claims if _is_plain(recipe, scene, claim)]


def tells_apart(recipe: Recipe, claim: Claim, scene: Scene, twin: Scene) -> bool:
    """Whether the claim fits only the scene and its reverse only the twin, in the same words."""
    if not (are_true(claim.reversed.statements, twin) and _is_plain(recipe, twin, claim.reversed)):
        return False
    text, reverse = (described(scene, each.statements, recipe.world.vocabulary) for each in (claim, claim.reversed))
    return (
        sorted(str(text).replace(",", " ,").split()) == sorted(str(reverse).replace(",", " ,").split())
        and not holds(text, twin.objects, twin.relations)
        and not holds(reverse, scene.objects, scene.relations)
    )


def find_twin(recipe: Recipe, scene: Scene, selection: Selection, rng: np.random.Generator) -> tuple[Scene, Claim]:
    """The twin, and a claim that it reverses. Raises `Rejected` if there is none.

    Of all moves of two objects, it takes the one that disturbs the fewest others, and then the fewest relations.
    """
    vocabulary, claims = recipe.world.vocabulary, plain_claims(recipe, scene, selection.asked)
    positions = np.array([thing.position for thing in scene.objects])
    # "A left of B" and "B right of A" have the same twins, so one of the two is drawn.
    shuffled = (claims[index] for index in rng.permutation(len(claims)))
    distinct = {(claim.pair, _kind(claim.statements[claim.place], vocabulary)): claim for claim in shuffled}
    nearest = sorted(distinct, key=lambda key: np.ptp(positions[list(key[0])], axis=0).sum())[:_MOST_CLAIMS]
    ranks = dict(zip(REVERSIBLE_RULES, rng.random(len(REVERSIBLE_RULES)), strict=True))

    options = []
    for pair, kind in nearest:
        for moved in _moves(recipe, scene, selection.stacks, sorted(pair), kind):
            objects = [replace(thing, position=as_vector(at)) for thing, at in zip(scene.objects, moved, strict=True)]
            twin, movers = seen_by(recipe, replace(scene, objects=tuple(objects))), (moved != positions).any(1)
            changes = len(set(twin.relations) ^ set(scene.relations))
            cost = (np.delete(movers, list(pair)).sum(), changes, ranks[kind], movers.sum(), rng.random())
            options.append((cost, twin, distinct[pair, kind]))
    for _, twin, claim in sorted(options, key=lambda option: option[0]):
        with suppress(Rejected):
            if tells_apart(recipe, claim, scene, twin):
                _require_valid(recipe, twin, scene)
                return twin, claim
    raise Rejected("no twin")


def _kind(statement: Statement, vocabulary: Vocabulary) -> str:
    rule = statement.predicate and vocabulary.predicate(statement.predicate).rule
    return rule.kind if rule else ""


def _is_plain(recipe: Recipe, scene: Scene, claim: Claim) -> bool:
    """Whether one would say so of the picture: what is right looks right, and what is behind stands higher.

    Two objects that stand much more side by side than one behind the other do not count as "behind", nor the reverse.
    """
    a, name, b, _ = claim.statements[claim.place]
    rule, size = recipe.world.vocabulary.predicate(str(name)).rule, recipe.world.size
    if not rule or rule.kind not in REVERSIBLE_RULES or b is None:
        return False
    points = np.array([scene.objects[index].position for index in ((b, a) if rule.converse else (a, b))])
    directions = scene.camera.directions
    aside, back = np.abs(np.array([directions.right, directions.behind]) @ (points[0] - points[1]))
    if (rule.kind == "rightward" and aside < back / 2) or (rule.kind == "backward" and back < aside / 2):
        return False
    if rule.kind == "backward":
        points[:, 2] = 0
    subject, other = scene.camera.project(points, size)
    lead = subject[0] - other[0] if rule.kind == "rightward" else other[1] - subject[1]
    return lead > _CLEAR_SHARE * min(size)


def _moves(recipe: Recipe, scene: Scene, stacks: list[list[int]], pair: list[int], kind: str) -> Iterator[np.ndarray]:
    """New positions (objects, 3) that reverse the two objects' order along an axis."""
    positions, (a, b) = np.array([thing.position for thing in scene.objects]), pair
    of_a, of_b = (next(stack for stack in stacks if index in stack) for index in pair)
    if len(of_a) > 1 or len(of_b) > 1:
        yield _exchanged(scene.objects, a, b, [of_a] if of_a is of_b else [of_a, of_b])
    if of_a is of_b:
        return
    offsets = [(positions[b] - positions[a]) * (1, 1, 0)]
    # A move along one axis leaves the order along the other as it is, but only for this camera.
    if recipe.output.views == 1 and kind != "upward":
        axis = np.array(scene.camera.directions.right if kind == "rightward" else scene.camera.directions.behind)
        offsets.append(axis * (offsets[0] @ axis))
    area = np.maximum(recipe.world.layout.area, np.abs(positions[:, :2]).max(0) + 1e-9)
    for offset in offsets:
        for steps_of_a, steps_of_b in ((1, -1), (2, 0), (0, -2)):  # They trade places, or one passes the other.
            moved = positions.copy()
            moved[of_a] += steps_of_a * offset
            moved[of_b] += steps_of_b * offset
            if (np.abs(moved[:, :2]) <= area).all():
                yield moved


def _exchanged(objects: Sequence[SceneObject], a: int, b: int, stacks: list[list[int]]) -> np.ndarray:
    """Positions (objects, 3) with each of the two in the other's place in its stack."""
    positions = np.array([thing.position for thing in objects])
    half_heights, moved = np.array([thing.extent for thing in objects])[:, 2], positions.copy()
    for stack in stacks:
        rise = 0.0
        for former in stack:
            index = {a: b, b: a}.get(former, former)
            growth = half_heights[index] - half_heights[former]
            moved[index] = positions[former] + (0, 0, rise + growth)
            rise += 2 * growth
    return moved


def _require_valid(recipe: Recipe, twin: Scene, scene: Scene) -> None:
    """Holds what has moved to the rules of any layout."""
    layout, rules, directions = recipe.world.layout, recipe.world.rules, twin.camera.directions
    positions = np.array([thing.position for thing in twin.objects])
    footprints = [Footprint(recipe.mesh(thing.design).hull_of(thing)) for thing in twin.objects]
    stacked, were_stacked = (
        stacked_pairs(np.array([o.position for o in each.objects]), rules) for each in (twin, scene)
    )
    if sorted(stacked.sum(1)) != sorted(were_stacked.sum(1)):
        raise Rejected("no room")
    movers = [index for index, thing in enumerate(twin.objects) if thing.position != scene.objects[index].position]
    for mover in movers:
        for other in np.flatnonzero(~stacked[mover]):
            apart = np.abs(np.array([directions.right, directions.behind]) @ (positions[mover] - positions[other]))
            gap = footprints[mover].gaps_to(footprints[other], np.zeros((1, 2)))
            if gap < layout.gap or apart.min() < layout.clearance:
                raise Rejected("no room")
    require_in_view(recipe, twin)
    if layout.physics == "balance":
        settling.require_balanced(recipe, list(twin.objects))
