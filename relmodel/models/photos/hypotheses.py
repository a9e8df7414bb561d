"""From a detector's boxes to the hypotheses over which a description's energy is summed."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Phrase
from relmodel.core.boxes import pairwise_iou
from relmodel.core.grounding import Hypotheses
from relmodel.core.open_vocabulary import SAME_NOUN_IOU, SAME_OBJECT_IOU, Proposals
from relmodel.models.photos.network import BoxRelations

_BEFORE_NMS, _MOST_BOXES, _FEWEST_BOXES = 128, 32, 4  # For each phrase.
_LEAST_PROBABILITY = 0.01  # Of a box beyond the fewest.
_MISSED = 1e-4  # The probability that an object is there, and that the detector has no box for it.
_RELATION_ERROR = 1e-3  # The probability that two boxes mislead about a relation. It bounds the energy.
_SHARPNESS = 2


class PhotoHypotheses(Hypotheses):
    """Each phrase's best boxes after NMS, and last a hypothesis without a box, for objects that were missed.

    A phrase can only take its own boxes, so an energy does not depend on the other descriptions that are ranked.
    """

    def __init__(
        self,
        proposals: Proposals,
        phrases: Sequence[str],
        network: BoxRelations,
        vocabulary: Vocabulary,
        threshold: float,
    ) -> None:
        """`proposals` has a column for each of `phrases`. A score of `threshold` gives a probability of one half."""
        log_fits = _log_probabilities(proposals.logits, threshold)
        log_fits = log_fits.masked_fill(~_candidates(proposals.boxes, log_fits), -math.inf)
        used = log_fits.isfinite().any(1)
        self.boxes, self._scores = proposals.boxes[used].clamp(0, 1), proposals.logits[used].sigmoid()
        self.not_found = [name for name, best in zip(phrases, self._scores.amax(0), strict=True) if best < threshold]
        self._columns, self._predicates = {name: index for index, name in enumerate(phrases)}, vocabulary.predicates
        self._fits = np.pad(log_fits[used].double().numpy().T, ((0, 0), (0, 1)), constant_values=math.log(_MISSED))
        is_same = (pairwise_iou(self.boxes, self.boxes) > SAME_OBJECT_IOU).fill_diagonal_(True)
        self._is_same = np.pad(is_same.numpy(), (0, 1))
        self._logits = relation_logits(network, self.boxes)
        self._energies: dict[tuple[str, bool], np.ndarray] = {}

    def fits(self, phrase: Phrase) -> np.ndarray:
        return self._fits[self._columns[str(phrase)]]

    def relation_energies(self, predicate: str, negated: bool) -> np.ndarray:
        if (predicate, negated) not in self._energies:
            logits = self._logits[..., self._predicates.index(predicate)].double()
            logits = functional.pad(-logits if negated else logits, (0, 1, 0, 1))  # Without a box, nothing is known.
            probabilities = _RELATION_ERROR + (1 - 2 * _RELATION_ERROR) * logits.sigmoid()
            self._energies[predicate, negated] = -probabilities.log().numpy()
        return self._energies[predicate, negated]

    def same_object(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return self._is_same[one, other]

    def score(self, hypothesis: int, phrase: Phrase) -> float | None:
        """The detector's own, or None for the hypothesis without a box."""
        return float(self._scores[hypothesis, self._columns[str(phrase)]]) if hypothesis < len(self.boxes) else None


@torch.no_grad()
def relation_logits(network: BoxRelations, boxes: Tensor) -> Tensor:
    """(subjects, objects, predicates) on the CPU, for boxes (n, 4)."""
    boxes = boxes.to(network.readout.weight.device)
    return torch.cat([network(some[:, None], boxes[None]).cpu() for some in boxes.split(32)])


def _log_probabilities(logits: Tensor, threshold: float) -> Tensor:
    """(boxes, phrases): that a box shows what a phrase says.

    OWL-ViT gives a plain object a score of only 0.1 to 0.5, so the logits are shifted and sharpened. Scores compare
    better within a phrase than across phrases, so boxes below half of a phrase's best score are discounted.
    """
    log_scores = functional.logsigmoid(logits)
    behind_best = (log_scores - log_scores.amax(0) + math.log(2)).clamp(max=0)
    return (
        functional.logsigmoid(_SHARPNESS * (logits - math.log(threshold / (1 - threshold)))) + _SHARPNESS * behind_best
    )


def _candidates(boxes: Tensor, log_fits: Tensor) -> Tensor:
    """(boxes, phrases): the boxes that each phrase keeps."""
    from torchvision.ops import nms  # Importing torchvision takes as long as importing torch.

    is_kept = torch.zeros_like(log_fits, dtype=torch.bool)
    best = log_fits.T.topk(min(_BEFORE_NMS, len(boxes)))
    for column, (values, rows) in enumerate(zip(*best, strict=True)):
        kept = nms(boxes[rows], values, SAME_NOUN_IOU)[:_MOST_BOXES]
        likely = int((values[kept] > math.log(_LEAST_PROBABILITY)).sum())
        is_kept[rows[kept[: max(likely, _FEWEST_BOXES)]], column] = True
    return is_kept
