"""The one training loop."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from datagen.core.errors import RelcError
from datagen.core.progress import Progress
from relmodel.training import run_folder
from relmodel.training.batches import Batches
from relmodel.training.learner import Learner, TrainedModel
from relmodel.training.monitor import Monitor
from relmodel.training.presets import Schedule
from relmodel.training.randomness import mixed_seed
from relmodel.training.run_folder import STATE_NAME, WEIGHTS_NAME, Position

_DIVERGED_LOSS = 1e6
_log = logging.getLogger("relc")


@dataclass(frozen=True, kw_only=True)
class Loop:
    folder: Path
    learner: Learner
    model: TrainedModel  # Holds the averaged weights.
    batches: Batches
    batch_size: int
    average_decay: float
    seed: int
    previews: Sequence[str]

    def run(self, schedule: Schedule, progress: Progress) -> Position:
        position = saved = previewed = self._begin()
        if schedule.share_done(*position) >= 1:
            _log.info("It has trained that long already. A larger --minutes or --steps goes on.")
            self._save(position)
            return position
        started = time.monotonic() - position.seconds
        with closing(Monitor(self.folder, position.step, self.previews)) as monitor:
            while (share := schedule.share_done(*position)) < 1:
                progress(share, 1)
                batch = self.batches.take(position.step * self.batch_size, self.batch_size)
                figures = self.learner.learn(batch, mixed_seed(self.seed, position.step))
                position = Position(position.step + 1, time.monotonic() - started)
                self._require_sound(figures, position, saved)
                _blend(
                    self.model.network,
                    self.learner.network,
                    min(self.average_decay, position.step / (position.step + 9)),
                )
                monitor.record(position.step, figures)

                last = schedule.share_done(*position) >= 1
                if last or position.seconds - saved.seconds >= schedule.checkpoint_seconds:
                    self._save(saved := position)
                if self.previews and (last or position.seconds - previewed.seconds >= schedule.preview_seconds):
                    monitor.preview(position.step, self.model)
                    previewed = position
        progress(1, 1)
        return position

    def _begin(self) -> Position:
        if has_checkpoint(self.folder):
            position = run_folder.restore(self.folder, self.learner, self.model.network)
            _log.info("Resuming at step %s, after %.1f minutes.", f"{position.step:,}", position.seconds / 60)
            return position
        self.learner.prepare(self.batches)
        self.model.network.load_state_dict(self.learner.network.state_dict())
        self._save(Position())
        return Position()

    def _save(self, position: Position) -> None:
        run_folder.save(self.folder, self.learner, self.model.network, position)

    def _require_sound(self, figures: Mapping[str, float], position: Position, saved: Position) -> None:
        if not all(map(math.isfinite, figures.values())) or abs(figures["loss"]) > _DIVERGED_LOSS:
            raise RelcError(
                f"Training diverged at step {position.step:,}: the loss is {figures['loss']:.3g}. {self.folder} keeps "
                f"the checkpoint of step {saved.step:,}. Set a lower learning_rate in --config, with another --out."
            )


def has_checkpoint(folder: Path) -> bool:
    return (folder / STATE_NAME).exists() or (folder / WEIGHTS_NAME).exists()


@torch.no_grad()
def _blend(average: nn.Module, current: nn.Module, decay: float) -> None:
    for kept, new in zip(average.parameters(), current.parameters(), strict=True):
        kept.lerp_(new, 1 - decay)
    for copied, buffer in zip(average.buffers(), current.buffers(), strict=True):
        copied.copy_(buffer)
