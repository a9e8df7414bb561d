"""Models that compose relations as a sum of energies: training, using and measuring them."""

from typing import TYPE_CHECKING

from datagen.core.lazy import lazy_names

if TYPE_CHECKING:
    from relmodel.evaluation.evaluate import evaluate
    from relmodel.launch import train
    from relmodel.loading import load
    from relmodel.model import Model

__all__ = ["Model", "evaluate", "load", "train"]
__getattr__ = lazy_names(
    __name__,
    {
        "Model": "model:Model",
        "evaluate": "evaluation.evaluate:evaluate",
        "load": "loading:load",
        "train": "launch:train",
    },
)
