"""Grounds each word of a question in the objects that it stands for. The paper's model has no such module."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import Readout, mlp
from relmodel.models.vctree.answering.regions import Regions

_SOURCES = 2  # Other words that one word may build on.
_LINKS, _SIMILARITIES = 16, 4  # Learned kinds of link between two objects, and of being alike.
_MAX_WORD_DISTANCE = 24  # Words. Further ones share one bias.


class BiLSTM(nn.Module):
    """Two residual layers of LSTMs in both directions. Padding does not change the output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.passes = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(4))

    def forward(self, words: Tensor, word_mask: Tensor) -> Tensor:
        places = torch.arange(word_mask.shape[1], device=word_mask.device)
        mirror = torch.where(word_mask, word_mask.sum(1, keepdim=True) - 1 - places, places)[..., None]
        for onward, backward in zip(self.passes[::2], self.passes[1::2], strict=True):
            mirrored = backward(words.gather(1, mirror.expand_as(words)))[0]
            words = words + 2 * torch.cat([onward(words)[0], mirrored.gather(1, mirror.expand_as(mirrored))], -1)
        return functional.rms_norm(words, words.shape[-1:])


class Grounding(nn.Module):
    """In each hop, a word's objects follow from its meaning, and from their links to the objects of other words."""

    def __init__(self, width: int, hops: int) -> None:
        super().__init__()
        self._hops, self.reader = hops, BiLSTM(width)
        self.wanted, self.offered = nn.Linear(width, width // 2), nn.Linear(width, width // 2)
        self.queries, self.keys = (nn.Linear(width, _SOURCES * (width // 4)) for _ in range(2))
        self.distance_bias = nn.Parameter(torch.zeros(_SOURCES, 2 * _MAX_WORD_DISTANCE + 1))
        self.traits = nn.Linear(width, _SIMILARITIES * 8)
        self.links = nn.Sequential(mlp(8 + _SIMILARITIES, 48), nn.Linear(48, _LINKS), nn.Sigmoid())
        self.uses = nn.Sequential(mlp(width, width), Readout(width, _SOURCES * _LINKS + 1))
        self.found, self.counted = nn.Linear(width, width, bias=False), mlp(3, width)
        self.merge = nn.Sequential(mlp(width, width), nn.Linear(width, width))

    def forward(
        self, words: Tensor, word_mask: Tensor, objects: Tensor, regions: Regions
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The updated words (questions, words, width) and objects, and the logits (questions, words, objects)."""
        words, links = self.reader(words, word_mask), self._links(objects, regions)
        uses, bias = self.uses(words).split([_SOURCES * _LINKS, 1], -1)
        own = self.wanted(words) @ self.offered(objects).mT / words.shape[-1] ** 0.5 + bias
        sources, uses = self._sources(words, word_mask), 4 * uses.unflatten(-1, (_SOURCES, _LINKS))
        # (questions, words, sources, objects, other objects): what it adds that the source stands for the other.
        weights = (uses.flatten(1, 2) @ links.flatten(1, 2).mT).view(*uses.shape[:3], *links.shape[1:3])
        logits, allowed = own, word_mask[:, :, None] & regions.present[:, None]
        for _ in range(self._hops):
            transform = (sources.flatten(1, 2) @ (logits.sigmoid() * allowed)).unflatten(1, uses.shape[1:3])
            logits = own + (weights * transform[:, :, :, None]).sum((2, 4))

        shares = logits.sigmoid() * allowed
        counts = shares.sum(-1, keepdim=True)
        found = self.found(shares @ objects / counts.clamp(min=1))
        merged = words + found + self.counted(torch.cat([counts - 1, (2 * counts).tanh(), counts.log1p()], -1))
        return merged + self.merge(merged), objects + 0.3 * shares.mT @ words, logits

    def _sources(self, words: Tensor, word_mask: Tensor) -> Tensor:
        """(questions, words, sources, words): each word's attention to the words that it builds on."""
        queries, keys = (
            layer(words).unflatten(-1, (_SOURCES, -1)).transpose(1, 2) for layer in (self.queries, self.keys)
        )
        places = torch.arange(words.shape[1], device=words.device)
        bias = (
            5
            * self.distance_bias[
                :, (places - places[:, None]).clamp(-_MAX_WORD_DISTANCE, _MAX_WORD_DISTANCE) + _MAX_WORD_DISTANCE
            ]
        )
        logits = queries @ keys.mT / keys.shape[-1] ** 0.5 + bias
        return logits.masked_fill(~word_mask[:, None, None], -1e4).softmax(-1).transpose(1, 2)

    def _links(self, objects: Tensor, regions: Regions) -> Tensor:
        """(questions, objects, objects, links): learned relations between two objects, from 0 to 1."""
        offsets, traits = (each[:, :, None] - each[:, None] for each in (regions.places, self.traits(objects)))
        similarity = (-traits.unflatten(-1, (_SIMILARITIES, -1)).square().mean(-1)).exp()
        apart = offsets[..., :2].norm(dim=-1, keepdim=True).tanh()
        itself = torch.eye(objects.shape[1], device=objects.device)[..., None].expand_as(apart)
        return self.links(3 * torch.cat([(3 * offsets).tanh(), offsets / 6, apart, itself, similarity], -1))
