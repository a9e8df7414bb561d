"""Taking a trained parser, or its detector, from another run."""

from typing import Any, NamedTuple

from torch import Tensor

from datagen.core.errors import require
from datagen.core.settings import from_plain
from datagen.core.vocabulary import Vocabulary
from relmodel.core.run_folder import WEIGHTS_NAME, RunConfig, locate
from relmodel.core.tensor_files import read_tensors
from relmodel.models.vctree.names import ANSWERER, PARSERS


class SourceRun(NamedTuple):
    """A run whose parser or detector another run takes over, frozen."""

    run: str
    model: str
    settings: dict[str, Any]  # Its parser's.
    vocabulary: Vocabulary

    @classmethod
    def of(cls, run: str) -> "SourceRun":
        config = RunConfig.read(locate(run))
        require(
            config.model in PARSERS, f"{run} is a run of {config.model}, not a parser. Use 'relc train --model vctree'."
        )
        if config.model != ANSWERER:
            return cls(run, config.model, config.settings, config.vocabulary)
        require(config.settings["sees"] == "labels", f"{run} was trained on questions alone, and holds no parser.")
        return cls(run, config.model, config.settings["parser"], from_plain(Vocabulary, config.settings["seen"]))

    def weights(self, prefix: str = "") -> dict[str, Tensor]:
        """Its parser's tensors whose names start with `prefix`, with that prefix removed."""
        prefix = f"parser.{prefix}" if self.model == ANSWERER else prefix
        weights, _ = read_tensors(locate(self.run) / WEIGHTS_NAME, "Train it first.")
        return {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}
