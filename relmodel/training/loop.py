"""The one training loop."""

import logging
import math
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import torch

from datagen.core.errors import RelcError
from datagen.core.progress import Progress
from relmodel.core.model import TrainedModel
from relmodel.core.randomness import mixed_seed
from relmodel.training.batches import Batches
from relmodel.training.checkpoint import TrainState, has_checkpoint, restore_checkpoint, save_checkpoint
from relmodel.training.learner import Learner
from relmodel.training.monitor import Monitor, Previews
from relmodel.training.presets import Schedule
from relmodel.training.stopping import DeferredSignals

_DIVERGED_LOSS = 1e6
_log = logging.getLogger("relc")


@dataclass(frozen=True, kw_only=True)
class Loop:
    folder: Path
    learner: Learner
    model: TrainedModel  # Holds the exponential moving average (EMA) of the learner's weights.
    batches: Batches
    batch_size: int  # Of each rank.
    average_decay: float
    seed: int
    previews: Previews | None

    def begin(self) -> TrainState:
        """Restores the checkpoint, or writes that of step 0.

        Rank 0 comes first, so every other rank finds a checkpoint, and all start from the same weights.
        """
        if has_checkpoint(self.folder):
            state = restore_checkpoint(self.folder, self.learner, self.model.network, self.batch_size)
            _log.info("Resuming at step %s, after %.1f minutes.", f"{state.step:,}", state.seconds / 60)
            return state
        self.learner.prepare(self.batches)
        self.model.network.load_state_dict(self.learner.network.state_dict())
        self._save(TrainState())
        return TrainState()

    def run(self, state: TrainState, schedule: Schedule, progress: Progress) -> TrainState:
        """Trains until the schedule ends. On Ctrl-C or SIGTERM it finishes the step and saves before it stops."""
        ranks, saved, previewed = self.learner.ranks, state, state
        if schedule.share_done(state.step, state.seconds) >= 1:
            _log.info("It has trained that long already. A larger --minutes or --steps goes on.")
            self._save(state)
            return state
        started, stride = time.monotonic() - state.seconds, ranks.count * self.batch_size
        with DeferredSignals() as signals, ExitStack() as stack:
            first = state.scenes + ranks.index * self.batch_size
            batches = stack.enter_context(closing(self.batches.stream(first, self.batch_size, stride)))
            monitor = stack.enter_context(closing(Monitor(self.folder, state.step))) if ranks.writes else None
            while (share := schedule.share_done(state.step, state.seconds)) < 1:
                progress(share, 1)
                metrics = self.learner.learn(next(batches), self._seed_of(state.step))
                # All ranks go by the same clock, loss and signals, and so stop at the same step.
                own_loss = metrics["loss"] if all(map(math.isfinite, metrics.values())) else math.nan
                shared = ranks.mean([time.monotonic() - started, own_loss, bool(signals.pending)])
                seconds, metrics["loss"], is_signalled = shared
                state = TrainState(state.step + 1, seconds, state.scenes + stride)
                self._require_finite(metrics["loss"], state, saved)
                if monitor:
                    self._update_ema(min(self.average_decay, state.step / (state.step + 9)))
                    monitor.record(state.step, metrics)
                    is_last = schedule.share_done(state.step, seconds) >= 1
                    shows = is_last or seconds - previewed.seconds >= schedule.preview_seconds
                    if shows or is_signalled or seconds - saved.seconds >= schedule.checkpoint_seconds:
                        self._save(saved := state)
                    if is_signalled:
                        monitor.flush()
                        _log.info("Saved step %s. Repeating the command goes on from there.", f"{state.step:,}")
                    elif shows:
                        monitor.preview(state.step, self.model, self.previews)
                        previewed = state
                if is_signalled:
                    ranks.gathered(None)  # A launcher kills the writer once another rank has ended.
                    signals.deliver()
        progress(1, 1)
        return state

    def _seed_of(self, step: int) -> int:
        seed, rank = mixed_seed(self.seed, step), self.learner.ranks.index
        return mixed_seed(seed, rank) if rank and not self.learner.draws_by_row else seed

    def _save(self, state: TrainState) -> None:
        if self.learner.ranks.writes:
            save_checkpoint(self.folder, self.learner, self.model.network, state)

    def _require_finite(self, loss: float, state: TrainState, saved: TrainState) -> None:
        if not abs(loss) <= _DIVERGED_LOSS:
            kept = f"the checkpoint of step {saved.step:,}" if self.learner.ranks.writes else "its last checkpoint"
            raise RelcError(
                f"Training diverged at step {state.step:,}: the loss is {loss:.3g}. {self.folder} keeps {kept}. "
                "Set a lower learning_rate in --config, with another --out."
            )

    @torch.no_grad()
    def _update_ema(self, decay: float) -> None:
        average, current = self.model.network, self.learner.network
        torch._foreach_lerp_(list(average.parameters()), list(current.parameters()), 1 - decay)
        for copied, buffer in zip(average.buffers(), current.buffers(), strict=True):
            copied.copy_(buffer)
