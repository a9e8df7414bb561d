"""The stages that VCTree and MOTIFS share: object context, label decoding and relation context."""

import torch
from torch import Tensor, nn

from relmodel.core import boxes as box
from relmodel.core.layers import Readout, mlp
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree.codes import Codes
from relmodel.models.vctree.detector import Objects
from relmodel.models.vctree.settings import ParserSettings, TreeSettings
from relmodel.models.vctree.tree_lstm import Alternating, Bidirectional, Levels, TopDown

_MOTIFS_LAYERS = (2, 4)


class Decoder(nn.Module):
    """Labels objects from the root down, each in view of its parent's label. It corrects the detector's logits."""

    def __init__(self, codes: Codes, width: int, label_width: int) -> None:
        super().__init__()
        self._codes = codes
        self.embedding = nn.Linear(codes.width, label_width)  # Its bias alone is the root's start.
        self.cell = TopDown(width + label_width, width, True)
        self.readout = Readout(width, codes.width)

    def forward(self, contexts: Tensor, seen: Tensor, levels: Levels, rng: RandomGenerator | None) -> Tensor:
        """With `draws` the label that is handed down is sampled; else it is the likeliest."""
        state, handed, outputs = None, None, []
        for context, logits, seats in zip(levels.split(contexts), levels.split(seen), levels.seats, strict=True):
            inherited = torch.zeros_like(logits) if handed is None else handed[seats]
            state = self.cell.step(self.cell.entry(torch.cat([context, self.embedding(inherited)], 1)), state, seats)
            outputs.append(logits := logits + self.readout(state[0]))
            luck = rng.gumbel(logits.shape) if rng else 0
            labels = [each.argmax(-1) for each in self._codes.log_chances(logits.detach() + luck)]
            handed = self._codes.certain(torch.stack(labels, -1))
        return levels.joined(outputs)


class Context(nn.Module):
    """Its inputs and outputs are flat: a row for each object that is present."""

    def __init__(self, settings: ParserSettings, codes: Codes) -> None:
        super().__init__()
        self._settings, width, label_width = settings, settings.width, settings.label_width
        self.expected_label, self.decided_label = (nn.Linear(codes.width, label_width, bias=False) for _ in range(2))
        self.box = mlp(box.CODE_WIDTH, label_width)
        inputs = (settings.detector.features + 2 * label_width, label_width + width)
        self.of_objects, self.of_relations = (
            Bidirectional(each, width, settings.structure in ("vctree", "overlap"), settings.structure != "chain")
            if isinstance(settings, TreeSettings)
            else Alternating(each, width, layers)
            for each, layers in zip(inputs, _MOTIFS_LAYERS, strict=True)
        )
        self.decoder = Decoder(codes, width, label_width)

    def objects(self, objects: Objects, chances: Tensor, levels: Levels, rng: RandomGenerator | None) -> Tensor:
        parts = [objects.features, self.expected_label(chances), self.box(8 * box.code(objects.boxes) - 3)]
        return self.of_objects(torch.cat(parts, -1)[objects.present], levels, self._dropout(rng))

    def relations(self, contexts: Tensor, decided: Tensor, levels: Levels, rng: RandomGenerator | None) -> Tensor:
        return self.of_relations(torch.cat([self.decided_label(decided), contexts], 1), levels, self._dropout(rng))

    def _dropout(self, rng: RandomGenerator | None) -> Tensor | None:
        return rng.dropout((self._settings.width,), self._settings.dropout) if rng else None
