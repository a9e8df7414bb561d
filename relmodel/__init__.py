"""Models that compose relations as a sum of energies: training, using and measuring them."""

from typing import TYPE_CHECKING

from datagen.core.errors import UnfamiliarPictureWarning
from datagen.core.lazy import lazy_names

if TYPE_CHECKING:
    from relmodel.api.ask import ask
    from relmodel.api.bench import bench
    from relmodel.api.edit import edit
    from relmodel.api.evaluate import evaluate, write_prompts
    from relmodel.api.generate import generate
    from relmodel.api.load import load
    from relmodel.api.parse import parse
    from relmodel.api.reproduction.reproduce import reproduce
    from relmodel.api.retrieve import retrieve
    from relmodel.api.train import train
    from relmodel.api.words import words
    from relmodel.core.model import Model, TrainedModel
    from relmodel.core.sampler import Sampler
    from relmodel.training.batches import Batch
    from relmodel.training.learner import Learner
    from relmodel.training.spec import ModelSpec

__all__ = [
    "Batch",
    "Learner",
    "Model",
    "ModelSpec",
    "Sampler",
    "TrainedModel",
    "UnfamiliarPictureWarning",
    "ask",
    "bench",
    "edit",
    "evaluate",
    "generate",
    "load",
    "parse",
    "reproduce",
    "retrieve",
    "train",
    "words",
    "write_prompts",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Batch": "training.batches:Batch",
        "Learner": "training.learner:Learner",
        "Model": "core.model:Model",
        "ModelSpec": "training.spec:ModelSpec",
        "Sampler": "core.sampler:Sampler",
        "TrainedModel": "core.model:TrainedModel",
        "ask": "api.ask:ask",
        "bench": "api.bench:bench",
        "edit": "api.edit:edit",
        "evaluate": "api.evaluate:evaluate",
        "generate": "api.generate:generate",
        "load": "api.load:load",
        "parse": "api.parse:parse",
        "reproduce": "api.reproduction.reproduce:reproduce",
        "retrieve": "api.retrieve:retrieve",
        "train": "api.train:train",
        "words": "api.words:words",
        "write_prompts": "api.evaluate:write_prompts",
    },
)
