"""How a model declares itself, so that it can be trained, loaded and evaluated like every other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal, get_args

import torch

from datagen.core.errors import require, require_choice
from datagen.core.vocabulary import Vocabulary
from relmodel.core.model import TrainedModel
from relmodel.training.corpus import Corpus
from relmodel.training.learner import Learner

Ability = Literal["generate", "edit", "retrieve", "parse", "ask", "judge"]
Annotation = Literal["objects", "text", "questions"]  # "text" is a caption that the grammar cannot read.


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """What a model is made of, what it needs and what it can do.

    `can` and `learns_from` may be functions of the settings, where the answer depends on them.
    """

    settings: type  # A frozen dataclass with at least `image_size`, `batch_size` and `average_decay`.
    learner: Callable[[Any, Vocabulary, torch.device], Learner]
    model: Callable[[Any, Vocabulary, tuple[int, int], torch.device], TrainedModel]  # The pair is (width, height).
    can: tuple[Ability, ...] | Callable[[Any], tuple[Ability, ...]]
    learns_from: tuple[Annotation, ...] | Callable[[Any], tuple[Annotation, ...]] = ("objects",)  # Any one suffices.
    fitted: Callable[[Any, Corpus], Any] = lambda settings, corpus: settings  # Fills in what follows from the data.
    # Changes to the default settings, by the preset's name; or the name of a file in relc_assets/presets.
    presets: str | Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # Settings, or tables of them, that training never reads, such as "planner.chains". They are no part of a run's
    # identity, and `load(config=...)` may change them.
    sampler_keys: tuple[str, ...] = ()
    costly: str = "batch_size"  # The settings to lower when memory runs out.
    in_float32: bool = False  # Even where the device has bfloat16.

    def __post_init__(self) -> None:
        require(is_dataclass(self.settings), "A model's settings have to be a dataclass.")
        for what, named, known in (("ability", self.can, Ability), ("annotation", self.learns_from, Annotation)):
            require(not isinstance(named, str), f"Give each {what} in a tuple, as in ({named!r},).")
            for each in () if callable(named) else named:
                require_choice(what, each, get_args(known))

    def abilities(self, settings: Any) -> tuple[Ability, ...]:
        return self.can(settings) if callable(self.can) else self.can

    def annotations(self, settings: Any) -> tuple[Annotation, ...]:
        return self.learns_from(settings) if callable(self.learns_from) else self.learns_from

    def has_setting(self, key: str) -> bool:
        return any(each.name == key for each in fields(self.settings))

    def is_sampler_key(self, dotted_key: str) -> bool:
        return any(f"{dotted_key}.".startswith(f"{key}.") for key in self.sampler_keys)
