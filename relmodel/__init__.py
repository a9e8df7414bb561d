"""Models that compose relations as a sum of energies: training, using and measuring them."""

from typing import TYPE_CHECKING

from datagen.core.lazy import lazy_names

if TYPE_CHECKING:
    from relmodel.api.load import load
    from relmodel.api.train import train
    from relmodel.core.model import Model
    from relmodel.evaluation.evaluate import evaluate

__all__ = ["Model", "evaluate", "load", "train"]
__getattr__ = lazy_names(
    __name__,
    {
        "Model": "core.model:Model",
        "evaluate": "evaluation.evaluate:evaluate",
        "load": "api.load:load",
        "train": "api.train:train",
    },
)
