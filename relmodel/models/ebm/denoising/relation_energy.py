"""The energy of one relation in a noised image, with the places of its two ends summed out:

    E(x, sigma | a r b) = -log sum_ij presence(i) ratio(a | i) * ratio(r | i - j) * presence(j) ratio(b | j)

`presence` is a softmax over the cells. ratio(a | i) estimates p(a | cell i) / p(a), and ratio(r | i - j) the same for
the predicate and an offset. So E estimates -log p(relation | x) + log p(relation), and lowering it on true relations is
maximum likelihood: it takes no positions and no false examples.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from relmodel.core.layers import Readout, mlp
from relmodel.models.ebm.denoising.features import TermFeatures

_REFERENCE_TERMS = 64
_OFFSET_WIDTH = 8
_SAME_OBJECT = 3 / 16  # As a share of the side: two ends much closer than this are probably one object.
_LEAST_RATIO = 1e-3  # Of a predicate. It stays far above the rounding of the FFT.


class RelationOutput(NamedTuple):
    energies: Tensor  # (terms,)
    attention: Tensor  # (terms, 2, cells, cells): each end's posterior over the cells; zeros for a missing object.
    phrase_attention: Tensor  # The same, by each end alone, whether or not the predicate holds.
    log_presence: Tensor  # (images,): the logarithm of the denominator of `presence`.


class RelationEnergy(nn.Module):
    # Terms from training, over which p(a) and p(r) are averaged in use.
    reference_ends: Tensor
    reference_predicates: Tensor

    def __init__(self, width: int, key_width: int, end_width: int, predicate_width: int) -> None:
        super().__init__()
        self.cell_keys = nn.Sequential(mlp(width, width), Readout(width, 1 + key_width))
        self.offset_keys = nn.Sequential(mlp(2, 32, 32), Readout(32, _OFFSET_WIDTH))
        self.end_queries = nn.Parameter(0.4 * torch.randn(end_width, key_width))
        self.predicate_queries = nn.Parameter(0.5 * torch.randn(predicate_width, _OFFSET_WIDTH))
        self.register_buffer("reference_ends", torch.zeros(_REFERENCE_TERMS, 2, end_width))
        self.register_buffer("reference_predicates", torch.zeros(_REFERENCE_TERMS, predicate_width))

    def forward(self, cells: Tensor, terms: TermFeatures, reference: TermFeatures | None = None) -> RelationOutput:
        """`cells` is (images, width, cells, cells). The images take the terms in equal shares.

        Training gives terms of its own batch as the `reference`.
        """
        ends, predicates = reference[:2] if reference else (self.reference_ends, self.reference_predicates)
        across, outputs = cells.shape[-1], self.cell_keys(cells.flatten(2).mT).float().mT
        with torch.autocast(cells.device.type, enabled=False):
            presence, keys = outputs[:, :1], outputs[:, 1:]
            queries = (terms.ends @ self.end_queries).view(len(cells), -1, keys.shape[1])
            ratios = _log_ratios(queries @ keys, ends.flatten(0, 1) @ self.end_queries @ keys)
            logits = (presence.log_softmax(-1) + ratios).view(-1, 2, across**2)
            alone = logits.softmax(-1).unflatten(-1, (across, across))
            support = pair_support(alone, self._offset_ratios(terms.predicates, predicates, across))
            joint = alone * torch.where(terms.has_object[:, None, None, None], support, 1)
            totals = joint.sum((2, 3), keepdim=True)
            is_named = torch.stack([torch.ones_like(terms.has_object), terms.has_object], 1)
            energies = -(logits.logsumexp(-1) * is_named).sum(1) - totals[:, 0, 0, 0].log()
            is_named = is_named[..., None, None]
            return RelationOutput(energies, joint / totals * is_named, alone * is_named, presence.logsumexp(-1)[:, 0])

    def _offset_ratios(self, predicates: Tensor, reference: Tensor, across: int) -> Tensor:
        """(terms, 2 * across, 2 * across): by the subject's cell minus the object's, in the FFT's order."""
        steps = 2 * torch.fft.fftfreq(2 * across, device=predicates.device)
        offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).flatten(0, 1)
        keys = self.predicate_queries @ self.offset_keys(4 * offsets).T
        apart = 1 - (-offsets.square().sum(1) / _SAME_OBJECT**2).exp()
        ratios = _log_ratios(predicates @ keys, reference @ keys).exp() * apart + _LEAST_RATIO
        return ratios.unflatten(1, (2 * across, 2 * across))


def pair_support(places: Tensor, ratios: Tensor) -> Tensor:
    """For each cell of each end, the sum over the other end's cells of its probability times the offset's ratio.

    `places` and the result are (terms, 2, cells, cells). As a convolution by FFT, it never forms the pairs.
    """
    across, spectrum = places.shape[-1], torch.fft.rfft2(ratios)
    others = torch.fft.rfft2(places.flip(1), ratios.shape[1:])
    sums = torch.fft.irfft2(others * torch.stack([spectrum, spectrum.conj()], 1))
    return sums[..., :across, :across].clamp(min=_LEAST_RATIO / 10)


def _log_ratios(logits: Tensor, reference: Tensor) -> Tensor:
    """InfoNCE's estimate: each row of `logits` against the mean of itself and all rows of `reference`."""
    total = torch.logaddexp(reference.logsumexp(-2, keepdim=True), logits)
    return logits - total + math.log(reference.shape[-2] + 1)
