"""Keeps a generated layout from stacking objects that its description does not stack."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from datagen.language.description import Description, Statement
from datagen.language.logic import stacks
from relmodel.models.grounded.energies import SIGMA_SCORING, PackedObjects
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork


def stated_stacks(description: Description) -> list[list[int]]:
    """Its phrases, in the groups that it stacks. One that stands alone is a group too."""
    return stacks(len(description.phrases), description.relations, description.vocabulary)


def side_by_side(description: Description) -> Description:
    """It also denies a stack of two objects that are only said to be near, larger or facing, as a stack can be."""
    groups = stated_stacks(description)
    denials = [
        Statement(a, upward, b, negated=True)
        for a, name, b in description.relations
        if (rule := description.predicate(name).rule) and rule.kind not in ("rightward", "backward")
        if not any(a in group and b in group for group in groups)
        for upward in _upward_predicates(description)
    ]
    return replace(description, statements=(*description.statements, *denials))


def unasked_stacks(network: GroundedNetwork, chains: Layouts, descriptions: Sequence[Description]) -> Tensor:
    """(scenes, chains): the probability that a finished layout has a stack that its description does not state."""
    upward = [network.predicates[name] for name in _upward_predicates(descriptions[0])]
    pairs, count = PackedObjects.of(chains, network.space).pairs, chains.present.shape[1]
    if not upward or count < 2:
        return chains.places.new_zeros(len(chains)).view(len(descriptions), -1)
    points = network.space.standard(chains.places).flatten(0, 1)
    sigma = points.new_full((pairs.shape[1], 1), 2 * SIGMA_SCORING)
    stacked = network.relations(network.relations.looks(chains), points, pairs, sigma)[:, upward].amax(1).sigmoid()
    numbers = [
        [next(number for number, group in enumerate(groups) if slot in group) for slot in range(count)]
        for groups in map(stated_stacks, descriptions)
    ]
    first, second = pairs.new_tensor(numbers).repeat_interleave(len(chains) // len(descriptions), 0).flatten()[pairs]
    return torch.where(first != second, stacked, 0).view(len(descriptions), -1, count * (count - 1)).amax(-1)


def _upward_predicates(description: Description) -> list[str]:
    records = description.vocabulary.records if description.vocabulary else ()
    return [each.name for each in records if each.rule and each.rule.kind == "upward"]
