"""Lets each word of a question find the objects that it stands for. This is our aid; the paper's model has none."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import Readout, mlp
from relmodel.models.vctree.answering.regions import Regions

_SOURCES = 2  # Other words that one word may build on.
_LINKS, _LIKENESSES = 16, 4  # Learned kinds of link between two objects, and of being alike.
_REACH = 24  # Words. Further ones share one bias.


class Reader(nn.Module):
    """Two layers of LSTMs in both directions. Padding changes nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.passes = nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(4))

    def forward(self, words: Tensor, spoken: Tensor) -> Tensor:
        places = torch.arange(spoken.shape[1], device=spoken.device)
        mirror = torch.where(spoken, spoken.sum(1, keepdim=True) - 1 - places, places)[..., None]
        for onward, backward in zip(self.passes[::2], self.passes[1::2], strict=True):
            mirrored = backward(words.gather(1, mirror.expand_as(words)))[0]
            words = words + 2 * torch.cat([onward(words)[0], mirrored.gather(1, mirror.expand_as(mirrored))], -1)
        return functional.rms_norm(words, words.shape[-1:])


class Grounding(nn.Module):
    """In each hop, a word's objects follow from its own meaning, and from links to those of the words it builds on."""

    def __init__(self, width: int, hops: int) -> None:
        super().__init__()
        self._hops, self.reader = hops, Reader(width)
        self.wanted, self.offered = nn.Linear(width, width // 2), nn.Linear(width, width // 2)
        self.queries, self.keys = (nn.Linear(width, _SOURCES * (width // 4)) for _ in range(2))
        self.distance_bias = nn.Parameter(torch.zeros(_SOURCES, 2 * _REACH + 1))
        self.traits = nn.Linear(width, _LIKENESSES * 8)
        self.links = nn.Sequential(mlp(8 + _LIKENESSES, 48), nn.Linear(48, _LINKS), nn.Sigmoid())
        self.uses = nn.Sequential(mlp(width, width), Readout(width, _SOURCES * _LINKS + 1))
        self.found, self.counted = nn.Linear(width, width, bias=False), mlp(3, width)
        self.merge = nn.Sequential(mlp(width, width), nn.Linear(width, width))

    def forward(
        self, words: Tensor, spoken: Tensor, objects: Tensor, regions: Regions
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The words with what they found, the objects with the words that found them, and logits (words, objects)."""
        words, links = self.reader(words, spoken), self._links(objects, regions)
        uses, bias = self.uses(words).split([_SOURCES * _LINKS, 1], -1)
        own = self.wanted(words) @ self.offered(objects).mT / words.shape[-1] ** 0.5 + bias
        sources, uses = self._sources(words, spoken), 4 * uses.unflatten(-1, (_SOURCES, _LINKS))
        # (questions, words, sources, objects, other objects): what it adds that the source stands for the other.
        weights = (uses.flatten(1, 2) @ links.flatten(1, 2).mT).view(*uses.shape[:3], *links.shape[1:3])
        logits, allowed = own, spoken[:, :, None] & regions.present[:, None]
        for _ in range(self._hops):
            carried = (sources.flatten(1, 2) @ (logits.sigmoid() * allowed)).unflatten(1, uses.shape[1:3])
            logits = own + (weights * carried[:, :, :, None]).sum((2, 4))

        shares = logits.sigmoid() * allowed
        counts = shares.sum(-1, keepdim=True)
        found = self.found(shares @ objects / counts.clamp(min=1))
        merged = words + found + self.counted(torch.cat([counts - 1, (2 * counts).tanh(), counts.log1p()], -1))
        return merged + self.merge(merged), objects + 0.3 * shares.mT @ words, logits

    def _sources(self, words: Tensor, spoken: Tensor) -> Tensor:
        """(questions, words, sources, words)"""
        queries, keys = (
            layer(words).unflatten(-1, (_SOURCES, -1)).transpose(1, 2) for layer in (self.queries, self.keys)
        )
        places = torch.arange(words.shape[1], device=words.device)
        bias = 5 * self.distance_bias[:, (places - places[:, None]).clamp(-_REACH, _REACH) + _REACH]
        logits = queries @ keys.mT / keys.shape[-1] ** 0.5 + bias
        return logits.masked_fill(~spoken[:, None, None], -1e4).softmax(-1).transpose(1, 2)

    def _links(self, objects: Tensor, regions: Regions) -> Tensor:
        offsets, traits = (each[:, :, None] - each[:, None] for each in (regions.places, self.traits(objects)))
        likeness = (-traits.unflatten(-1, (_LIKENESSES, -1)).square().mean(-1)).exp()
        apart = offsets[..., :2].norm(dim=-1, keepdim=True).tanh()
        itself = torch.eye(objects.shape[1], device=objects.device)[..., None].expand_as(apart)
        return self.links(3 * torch.cat([(3 * offsets).tanh(), offsets / 6, apart, itself, likeness], -1))
