"""VISOR (Gokhale et al., 2022), and the same rule for any description in our language."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from datagen.core.errors import require, require_choice
from datagen.language.any_nouns import COLORS, parse_any_nouns
from datagen.language.description import Description, Phrase, Statement
from relmodel.core.box_relations import PLANE_PREDICATES, box_relations
from relmodel.core.boxes import pairwise_iou
from relmodel.core.grounding import IMPOSSIBLE, Hypotheses
from relmodel.core.open_vocabulary import OWL_VIT, SAME_NOUN_IOU, SAME_OBJECT_IOU
from relmodel.evaluation.metrics.intervals import Estimate, not_measured, rate
from relmodel.evaluation.protocols.perception import OpenVocabularyPerception, Perception
from relmodel.evaluation.protocols.prompt_files import id_of, text_of
from relmodel.evaluation.protocols.protocol import Prompt, Protocol, ScoredPrompt, Verdict

THRESHOLD, SAMPLES = 0.1, 4
_RELATIONS = {"to the left of": "left", "to the right of": "right", "above": "above", "below": "below"}
_LEFT_OUT = ("and", "single")


def read(entry: Mapping[str, Any]) -> Prompt:
    """An entry of the benchmark's SR2D file, or a description of the user's."""
    require("include" not in entry, "This is a prompt of GenEval. Use --protocol geneval.")
    text = text_of(entry)
    if "rel_type" not in entry:
        require(text, 'It has no "description".')
        meaning = parse_any_nouns(str(text), PLANE_PREDICATES)
        count = max(len(each.relations) + len(each.denied) for each in meaning.alternatives)
        return Prompt(id_of(entry), str(text), f"{count} relation{'' if count == 1 else 's'}", meaning)
    relation = str(entry["rel_type"]).lower()
    if relation in _LEFT_OUT or entry.get("num_objects") == 1:
        return Prompt(id_of(entry), text or "", relation, None)
    require_choice("rel_type", relation, _RELATIONS)
    phrases = tuple(Phrase(shape=_noun(entry, key)) for key in ("obj_1_attributes", "obj_2_attributes"))
    meaning = Description(phrases, (Statement(0, _RELATIONS[relation], 1),))
    return Prompt(id_of(entry), text or str(meaning), relation, meaning)


def _noun(entry: Mapping[str, Any], key: str) -> str:
    listed = entry.get(key)
    noun = listed[0] if isinstance(listed, list) and listed else listed
    require(isinstance(noun, str) and noun.strip(), f'"{key}" has to be a list that starts with a noun.')
    return str(noun)


class _Boxes(Hypotheses):
    """Boxes and relations that hold or fail outright, so that a description holds unless its energy is IMPOSSIBLE."""

    beam_width = 2048

    def __init__(self, phrases: Sequence[Phrase], shows: Tensor, is_same: Tensor, relations: dict[str, Tensor]) -> None:
        """`shows` is (boxes, phrases). The others are (boxes, boxes)."""
        self._fits = dict(zip(phrases, np.where(shows.numpy().T, 0, -np.inf), strict=True))
        self._is_same, self._relations = is_same.numpy() | np.eye(len(shows), dtype=bool), relations

    def fits(self, phrase: Phrase) -> np.ndarray:
        return self._fits[phrase]

    def relation_energies(self, predicate: str, negated: bool) -> np.ndarray:
        return IMPOSSIBLE * (self._relations[predicate].numpy() == negated)

    def same_object(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return self._is_same[one, other]

    def has(self, phrase: Phrase) -> bool:
        return bool((self._fits[phrase] == 0).any())

    def holds(self, description: Description) -> bool:
        possible = (each for each in description.alternatives if all(map(self.has, each.phrases)))
        return any(self.energy(each) < IMPOSSIBLE / 2 for each in possible)

    def has_objects(self, description: Description) -> bool:
        lists = (
            replace(each, statements=tuple(map(Statement, range(len(each.phrases)))))
            for each in description.alternatives
        )
        return any(map(self.holds, lists))


def judge(meaning: Description, pixels: np.ndarray, perception: Perception) -> Verdict:
    """The protocol takes any boxes above the threshold, and their centres with no margin."""
    phrases = list(dict.fromkeys(phrase for each in meaning.alternatives for phrase in each.phrases))
    boxes, scores = perception.detect(pixels, list(map(str, phrases)))
    order = scores.amax(1).argsort(descending=True, stable=True)[: int((scores > THRESHOLD).any(1).sum())]
    boxes, scores = boxes[order], scores[order]
    # A box takes its best query. "Dog" and "brown dog" are no rivals, since one object can be both.
    rivals = torch.tensor([[not one.agrees_with(other) for other in phrases] for one in phrases])
    shows = (scores > THRESHOLD) & (scores >= (scores[:, None] * rivals).amax(2))
    overlaps = pairwise_iou(boxes, boxes)
    repeats = (overlaps > SAME_NOUN_IOU) & (shows[:, None] & shows).any(2)  # Else one dog would pass for two.
    lenient = _Boxes(phrases, shows, repeats, box_relations(boxes, margin=0))
    passes = {"unconditional": lenient.holds(meaning), "object_accuracy": lenient.has_objects(meaning), "strict": False}
    if not passes["object_accuracy"]:
        missing = [f"no {phrase}" for phrase in phrases if not lenient.has(phrase)]
        reason = f"found {' and '.join(missing) or 'too few objects'}"
    elif not passes["unconditional"]:
        reason = "a relation fails"
    else:
        surest = _surest(meaning, phrases, boxes, scores * shows)
        miscolored = _drop_other_colors(surest, phrases, boxes, pixels, perception)
        strict = _Boxes(phrases, surest, repeats | (overlaps > SAME_OBJECT_IOU), box_relations(boxes))
        passes["strict"] = strict.holds(meaning)
        reason = "" if passes["strict"] else f"not strictly: {miscolored or 'the surest boxes do not show it clearly'}"
    labels = [f"{phrases[int(row.argmax())]} {row.max():.2f}" for row in scores]
    return Verdict(passes, reason, boxes.tolist(), labels)


def _surest(meaning: Description, phrases: Sequence[Phrase], boxes: Tensor, scores: Tensor) -> Tensor:
    """(boxes, phrases): after NMS, only as many of each phrase's best boxes as the description has such objects."""
    from torchvision.ops import nms  # Importing torchvision takes as long as importing torch.

    is_kept = torch.zeros_like(scores, dtype=torch.bool)
    for column, phrase in enumerate(phrases):
        count = max(sum(map(phrase.agrees_with, each.phrases)) for each in meaning.alternatives)
        is_kept[nms(boxes, scores[:, column], SAME_NOUN_IOU)[:count], column] = True
    return is_kept & (scores > 0)


def _drop_other_colors(
    shows: Tensor, phrases: Sequence[Phrase], boxes: Tensor, pixels: np.ndarray, perception: Perception
) -> str:
    """Clears the entries of `shows` whose box has another colour than its phrase states, and says which they were.

    The detector takes a blue cup for "a red cup" too.
    """
    faults = []
    for row, column in shows.nonzero().tolist():
        wanted, noun = phrases[column].color, phrases[column].shape or "object"
        if wanted and (seen := perception.color(pixels, boxes[row], noun, COLORS)) != wanted:
            shows[row, column] = False
            faults.append(f"the {noun} is {seen}")
    return ", ".join(faults)


def metrics(scored: Sequence[ScoredPrompt], samples: int) -> dict[str, Estimate]:
    def share(check: str, some: Sequence[ScoredPrompt], given: str | None = None) -> Estimate:
        by_prompt = [[v.passes[check] for v in each.verdicts.values() if not given or v.passes[given]] for each in some]
        hits = [hit for each in by_prompt for hit in each]
        return rate(hits, len(hits) / max(1, sum(map(bool, by_prompt))))

    def with_groups(check: str, given: str | None = None) -> Estimate:
        groups = sorted({each.prompt.group for each in scored})
        parts = {name: share(check, [each for each in scored if each.prompt.group == name], given) for name in groups}
        return share(check, scored, given) | {"by_group": parts}

    found = {
        "object_accuracy": with_groups("object_accuracy"),
        "unconditional": with_groups("unconditional"),
        "conditional": with_groups("unconditional", "object_accuracy"),
    }
    counted = min(samples, SAMPLES)
    whole = [list(each.verdicts.values())[:counted] for each in scored if len(each.verdicts) >= counted]
    right = [sum(verdict.passes["unconditional"] for verdict in each) for each in whole]
    too_few = not_measured(f"visor_n is defined for {SAMPLES} pictures of each prompt, and these have {samples}.")
    for least in range(1, SAMPLES + 1):
        found[f"visor_{least}"] = rate([count >= least for count in right]) if least <= samples else too_few
    return found | {"strict": with_groups("strict")}


VISOR = Protocol(
    name="visor",
    detector=OWL_VIT,
    perception=OpenVocabularyPerception,
    read=read,
    judge=judge,
    metrics=metrics,
    note=lambda detector: (
        "" if detector == OWL_VIT else f"the detector is {detector}, and the published figures use {OWL_VIT}."
    ),
    explanation="object_accuracy: every object has a box. unconditional: that, and some choice of boxes has its "
    "centres in the stated order. conditional: the second over the first. visor_n: the share of prompts with at least "
    "n right pictures of four. strict is no part of VISOR: it takes only the surest boxes, and wants a margin and the "
    "stated colours.",
)
