"""The one training loop."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import torch

from datagen.core.errors import RelcError
from datagen.core.progress import Progress
from relmodel.core import run_folder
from relmodel.core.randomness import mixed_seed
from relmodel.core.run_folder import STATE_NAME, WEIGHTS_NAME, Position
from relmodel.training.batches import Batches
from relmodel.training.learner import Learner, TrainedModel
from relmodel.training.monitor import Monitor
from relmodel.training.presets import Schedule

_DIVERGED_LOSS = 1e6
_log = logging.getLogger("relc")


@dataclass(frozen=True, kw_only=True)
class Loop:
    folder: Path
    learner: Learner
    model: TrainedModel  # Holds the averaged weights.
    batches: Batches
    batch_size: int  # Of each rank.
    average_decay: float
    seed: int
    previews: Sequence[str]

    def begin(self) -> Position:
        """The writer comes first, so every other rank finds a checkpoint, and all start from the same weights."""
        if has_checkpoint(self.folder):
            position = run_folder.restore(self.folder, self.learner, self.model.network, self.batch_size)
            _log.info("Resuming at step %s, after %.1f minutes.", f"{position.step:,}", position.seconds / 60)
            return position
        self.learner.prepare(self.batches)
        self.model.network.load_state_dict(self.learner.network.state_dict())
        self._save(Position())
        return Position()

    def run(self, position: Position, schedule: Schedule, progress: Progress) -> Position:
        ranks, saved, previewed = self.learner.ranks, position, position
        if schedule.share_done(position.step, position.seconds) >= 1:
            _log.info("It has trained that long already. A larger --minutes or --steps goes on.")
            self._save(position)
            return position
        started, stride = time.monotonic() - position.seconds, ranks.count * self.batch_size
        with ExitStack() as stack:
            first = position.scenes + ranks.index * self.batch_size
            batches = stack.enter_context(closing(self.batches.stream(first, self.batch_size, stride)))
            monitor = stack.enter_context(closing(Monitor(self.folder, position.step))) if ranks.writes else None
            while (share := schedule.share_done(position.step, position.seconds)) < 1:
                progress(share, 1)
                figures = self.learner.learn(next(batches), self._seed_of(position.step))
                # All ranks go by the same clock and the same loss, and so stop at the same step.
                own_loss = figures["loss"] if all(map(math.isfinite, figures.values())) else math.nan
                seconds, figures["loss"] = ranks.mean([time.monotonic() - started, own_loss])
                position = Position(position.step + 1, seconds, position.scenes + stride)
                self._require_sound(figures["loss"], position, saved)
                if not monitor:
                    continue
                self._blend(min(self.average_decay, position.step / (position.step + 9)))
                monitor.record(position.step, figures)
                last = schedule.share_done(position.step, position.seconds) >= 1
                if last or position.seconds - saved.seconds >= schedule.checkpoint_seconds:
                    self._save(saved := position)
                if self.previews and (last or position.seconds - previewed.seconds >= schedule.preview_seconds):
                    monitor.preview(position.step, self.model, self.previews)
                    previewed = position
        progress(1, 1)
        return position

    def _seed_of(self, step: int) -> int:
        seed, rank = mixed_seed(self.seed, step), self.learner.ranks.index
        return mixed_seed(seed, rank) if rank and not self.learner.draws_by_row else seed

    def _save(self, position: Position) -> None:
        if self.learner.ranks.writes:
            run_folder.save(self.folder, self.learner, self.model.network, position)

    def _require_sound(self, loss: float, position: Position, saved: Position) -> None:
        if not abs(loss) <= _DIVERGED_LOSS:
            kept = f"the checkpoint of step {saved.step:,}" if self.learner.ranks.writes else "its last checkpoint"
            raise RelcError(
                f"Training diverged at step {position.step:,}: the loss is {loss:.3g}. {self.folder} keeps {kept}. "
                "Set a lower learning_rate in --config, with another --out."
            )

    @torch.no_grad()
    def _blend(self, decay: float) -> None:
        average, current = self.model.network, self.learner.network
        torch._foreach_lerp_(list(average.parameters()), list(current.parameters()), 1 - decay)
        for copied, buffer in zip(average.buffers(), current.buffers(), strict=True):
            copied.copy_(buffer)


def has_checkpoint(folder: Path) -> bool:
    return (folder / STATE_NAME).exists() or (folder / WEIGHTS_NAME).exists()
