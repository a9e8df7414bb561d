"""The steps of an edit: perceive, plan, draw, and check the result with the model's own perception."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from datagen.core.progress import Progress
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, Phrase
from relmodel.core.edits import ObjectEdit, edit_log
from relmodel.core.grounding import Grounding
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.detections import Detections
from relmodel.models.grounded.editing.canvas import Canvas, working_grid
from relmodel.models.grounded.editing.planning import HOLDING_ENERGY, EditPlanner
from relmodel.models.grounded.editing.references import Inventory
from relmodel.models.grounded.editing.sprites import SpritePainter
from relmodel.models.grounded.editing.stacking import Gravity
from relmodel.models.grounded.editing.staging import Stage
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.settings import PlannerSettings

_TRIES = 4
_IN_PLACE = 0.06  # Of the picture: how far from its planned centre an object may be found.
_GUESSED = 0.15  # Of an object that was hidden more than this, perception is sure only of the colour.
_DISTURBING_COST = 1.2  # For an unnamed object that moves, beside 1 for an object that is lost.
_LOST_ENERGY = 1.2  # An object is lost when its energy has risen by more than this.


class _Attempt(NamedTuple):
    pixels: np.ndarray
    faults: list[str]  # Of its objects.
    cost: float


@dataclass(frozen=True, kw_only=True)
class Editor:
    network: GroundedNetwork
    settings: PlannerSettings
    vocabulary: Vocabulary
    picture_size: tuple[int, int]  # Of the model's own pictures.
    to_image: Callable[[np.ndarray], Tensor]
    detect: Callable[[np.ndarray], Detections]
    require_room: Callable[[int, str], None]

    def edit(
        self,
        pixels: np.ndarray,
        alternatives: Sequence[Description],
        edits: Sequence[ObjectEdit],
        rng: RandomGenerator,
        progress: Progress,
    ) -> np.ndarray:
        """`alternatives` is empty where there is no description."""
        detections = self.detect(pixels)
        if not edits and _miss(detections, alternatives) == 0:
            return pixels
        inventory = Inventory(detections, self.vocabulary, edits)
        unstated = Grounding(Description((), (), self.vocabulary), [], [])
        grounding = min(map(inventory.ground, alternatives), key=lambda each: sum(each.energies), default=unstated)
        stage = Stage.of(inventory, grounding, rng)
        if None in stage.sources:
            self.require_room(len(stage.sources), "With those that the picture lacks, this makes")
        inventory.note_additions(grounding)

        size = np.array(working_grid(pixels).size)
        painter = SpritePainter(self.network, self.to_image(pixels), size, self.picture_size)
        gravity = Gravity(stage, self.network.space)
        canvas = Canvas(pixels, painter, stage, gravity.found_supports)
        planner = EditPlanner(self.network, self.settings, stage, gravity, canvas.figures, canvas.extents())
        attempts = []
        for number, plan in enumerate(planner.plans(rng, _TRIES)):
            progress(number, _TRIES)
            edited, centers = canvas.draw(plan, rng)
            seen = self.detect(edited)
            lost, strays = _lost(inventory, stage, canvas, edited, seen, centers), _strays(seen, centers)
            faults = [f"the {phrase} does not show" for phrase in lost.values()]
            faults += [f"an object shows at ({x:.2f}, {y:.2f}) that should not" for x, y in strays]
            disturbed = plan.moved[len(stage.description.phrases) :].sum()
            miss = _miss(seen, alternatives)
            attempts.append(_Attempt(edited, faults, min(miss, 2) + len(faults) + _DISTURBING_COST * disturbed))
            if not miss and not faults:
                break
            canvas.prefer_painting(list(lost))
        best = min(attempts, key=lambda each: each.cost)
        if best.faults:
            edit_log.warning("The edit may not have come off. By the model's own check, %s.", "; ".join(best.faults))
        return best.pixels


def _miss(detections: Detections, alternatives: Sequence[Description]) -> float:
    """By how much the energy of the description's worst statement is too high."""
    worst = min((max(detections.ground(each).energies) for each in alternatives), default=0.0)
    return max(0.0, worst - HOLDING_ENERGY)


def _lost(
    inventory: Inventory, stage: Stage, canvas: Canvas, edited: np.ndarray, seen: Detections, centers: np.ndarray
) -> dict[int, Phrase]:
    """The wanted objects that the edited picture does not show at their `centers` (objects, 2)."""
    lost = {}
    for slot, (source, is_near) in enumerate(zip(stage.sources, _near(seen, centers), strict=True)):
        if source is None:
            phrase, energy_before = stage.description.phrases[slot], 0.0
        elif canvas.is_untouched(source, edited):
            continue
        else:
            index = stage.hypotheses[source]
            perceived = inventory.phrase(index)
            if canvas.figures[source].hidden > _GUESSED:
                perceived = Phrase(color=perceived.color)
            phrase = (inventory.targets.get(index) or Phrase()).merged(perceived)
            energy_before = -inventory.detections.fits(perceived)[index]
        if -np.logaddexp.reduce(seen.fits(phrase)[is_near], initial=-np.inf) > energy_before + _LOST_ENERGY:
            lost[slot] = phrase
    return lost


def _strays(seen: Detections, centers: np.ndarray) -> np.ndarray:
    """(strays, 2): where the edited picture shows objects beyond those that it should."""
    surplus = seen.objects if len(seen.objects) > len(centers) else []
    return _centers(seen)[[index for index in surplus if not _near(seen, centers)[:, index].any()]]


def _near(seen: Detections, centers: np.ndarray) -> np.ndarray:
    """(centres, hypotheses)"""
    return np.linalg.norm(centers[:, None] - _centers(seen), axis=-1) < _IN_PLACE


def _centers(seen: Detections) -> np.ndarray:
    return seen.network.space.frames(seen.layout).centers[0].cpu().numpy()
