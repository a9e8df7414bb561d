"""The stages that VCTree and MOTIFS share: object context, label decoding and relation context."""

import torch
from torch import Tensor, nn

from relmodel.core import boxes as box
from relmodel.core.layers import Readout, mlp
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree.detector import ObjectFeatures
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.models.vctree.settings import ParserSettings, TreeSettings
from relmodel.models.vctree.tree_lstm import AlternatingLSTM, BiTreeLSTM, Levels, TopDownTreeLSTM

_MOTIFS_LAYERS = (2, 4)


class LabelDecoder(nn.Module):
    """A top-down TreeLSTM that labels each object given its parent's label. It adds to the detector's logits."""

    def __init__(self, codec: LabelCodec, width: int, label_width: int) -> None:
        super().__init__()
        self._codec = codec
        self.embedding = nn.Linear(codec.width, label_width)  # Its bias alone is the root's start.
        self.cell = TopDownTreeLSTM(width + label_width, width, True)
        self.readout = Readout(width, codec.width)

    def forward(self, contexts: Tensor, detector_logits: Tensor, levels: Levels, rng: RandomGenerator | None) -> Tensor:
        """Label logits (nodes, codec.width), from `contexts` (nodes, width) and the detector's logits.

        With `rng` the label that a child is given is sampled; otherwise it is the most probable.
        """
        state, parent_labels, outputs = None, None, []
        for context, logits, parent_rows in zip(
            levels.split(contexts), levels.split(detector_logits), levels.parent_rows, strict=True
        ):
            inherited = torch.zeros_like(logits) if parent_labels is None else parent_labels[parent_rows]
            state = self.cell.step(
                self.cell.entry(torch.cat([context, self.embedding(inherited)], 1)), state, parent_rows
            )
            outputs.append(logits := logits + self.readout(state[0]))
            noise = rng.gumbel(logits.shape) if rng else 0
            labels = [each.argmax(-1) for each in self._codec.log_probs(logits.detach() + noise)]
            parent_labels = self._codec.one_hot(torch.stack(labels, -1))
        return levels.joined(outputs)


class ContextEncoder(nn.Module):
    """Two BiTreeLSTMs, or MOTIFS' stacks of LSTMs. Outputs have a row for each object that is present."""

    def __init__(self, settings: ParserSettings, codec: LabelCodec) -> None:
        super().__init__()
        self._settings, width, label_width = settings, settings.width, settings.label_width
        self.expected_label, self.decided_label = (nn.Linear(codec.width, label_width, bias=False) for _ in range(2))
        self.box = mlp(box.CODE_WIDTH, label_width)
        inputs = (settings.detector.features + 2 * label_width, label_width + width)
        self.of_objects, self.of_relations = (
            BiTreeLSTM(each, width, settings.structure in ("vctree", "overlap"), settings.structure != "chain")
            if isinstance(settings, TreeSettings)
            else AlternatingLSTM(each, width, layers)
            for each, layers in zip(inputs, _MOTIFS_LAYERS, strict=True)
        )
        self.decoder = LabelDecoder(codec, width, label_width)

    def objects(
        self, objects: ObjectFeatures, probabilities: Tensor, levels: Levels, rng: RandomGenerator | None
    ) -> Tensor:
        """The object context (nodes, width), from each object's features, expected label embedding and box."""
        parts = [objects.features, self.expected_label(probabilities), self.box(8 * box.encode(objects.boxes) - 3)]
        return self.of_objects(torch.cat(parts, -1)[objects.present], levels, self._dropout(rng))

    def relations(self, contexts: Tensor, decided: Tensor, levels: Levels, rng: RandomGenerator | None) -> Tensor:
        """The relation context (nodes, width), from the object context and the one-hot `decided` labels."""
        return self.of_relations(torch.cat([self.decided_label(decided), contexts], 1), levels, self._dropout(rng))

    def _dropout(self, rng: RandomGenerator | None) -> Tensor | None:
        return rng.dropout((self._settings.width,), self._settings.dropout) if rng else None
