"""One row of a benchmark: times, their spread, memory and arithmetic."""

import functools
import itertools
import os
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from datagen.core.progress import Progress
from relmodel.core.devices import describe, has_bfloat16

Row = dict[str, Any]
_CPU_MATRIX_SIDE, _GPU_MATRIX_SIDE = 1536, 8192
_WARM_UPS = {"cuda": 3}  # A compiled graph is recorded on its second call, and replayed from its third.


class Workload(NamedTuple):
    run: Callable[[], object]
    share: float = 1.0  # Of the unit that is reported, which one run does. Below 1, the time is scaled up.


class Profile(NamedTuple):
    operations: float
    peak_bytes: int | None


@dataclass(frozen=True)
class Timer:
    turns: int
    device: torch.device
    progress: Progress

    def compare(self, name: str, unit: str, ours: Workload, baseline: Workload, in_float32: bool = False) -> Row:
        return self.compare_all(unit, {name: (ours, baseline)}, in_float32)[0]

    def compare_all(self, unit: str, rows: dict[str, tuple[Workload, Workload]], in_float32: bool = False) -> list[Row]:
        """Returns a row of medians for each pair. All take turns, so that a change of speed meets them alike."""
        workloads = list(dict.fromkeys(itertools.chain(*rows.values())))
        profiles = {work: profile(work.run, self.device) for work in workloads}
        warm_ups, turns = _WARM_UPS.get(self.device.type, 1), []
        for turn in range(warm_ups + self.turns):
            self.progress(turn, warm_ups + self.turns)
            turns.append({work: seconds(work.run, self.device) / work.share for work in workloads})
        results = []
        for name, (ours, baseline) in rows.items():
            own, theirs = ([turn[work] for turn in turns[warm_ups:]] for work in (ours, baseline))
            rate = profiles[ours].operations / ours.share / statistics.median(own)
            results.append(
                {"name": name, "unit": unit, **_compared(own, theirs)}
                | {"memory": profiles[ours].peak_bytes, "baseline_memory": profiles[baseline].peak_bytes}
                | {"flops": rate, "peak_flops": _peak_rate(self.device, in_float32)}
                | {"n": self.turns, "device": describe(self.device, in_float32), "threads": torch.get_num_threads()}
            )
        return results


def _compared(ours: Sequence[float], baseline: Sequence[float]) -> Row:
    own, theirs = statistics.median(ours), statistics.median(baseline)
    ratios = [other / each for each, other in zip(ours, baseline, strict=True)]
    return {
        "ours": own,
        "baseline": theirs,
        "speedup": theirs / own,
        "speedup_low": min(ratios),
        "speedup_high": max(ratios),
    }


def seconds(run: Callable[[], object], device: torch.device) -> float:
    wait = torch.get_device_module(device).synchronize
    wait()
    started = time.perf_counter()
    run()
    wait()
    return time.perf_counter() - started


def profile(run: Callable[[], object], device: torch.device) -> Profile:
    """Returns the FLOPs of matrix products and convolutions, and the peak bytes of the tensors that `run` makes."""
    with torch.compiler.set_stance("force_eager"):
        counter = _FlopCounter()

        def counted() -> None:
            with counter:
                run()

        peak = _peak_bytes(counted, device)
    return Profile(counter.operations, peak)


class _FlopCounter(TorchDispatchMode):
    """PyTorch's own counter hooks into modules, which `autograd.grad` does not allow."""

    operations = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if formula := flop_registry.get(func.overloadpacket):
            self.operations += formula(*args, **(kwargs or {}), out_val=result)
        return result


def _peak_bytes(run: Callable[[], None], device: torch.device) -> int | None:
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        run()
        return torch.cuda.max_memory_allocated() - before
    if device.type != "cpu":
        run()
        return None
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # The profiler would print its stages.
    with torch.autograd.profiler.profile(profile_memory=True) as profiler:
        run()
    assert profiler.kineto_results
    changes = sorted((e.start_ns(), e.nbytes()) for e in profiler.kineto_results.events() if e.name() == "[memory]")
    return max(itertools.accumulate((size for _, size in changes), initial=0))


@functools.cache
def _peak_rate(device: torch.device, in_float32: bool) -> float:
    """The best of a few large matrix products. On the CPU, oneDNN's convolution can outdo the BLAS, so it runs too."""
    side = _GPU_MATRIX_SIDE if device.type == "cuda" else _CPU_MATRIX_SIDE
    dtype = torch.bfloat16 if has_bfloat16(device) and not in_float32 else torch.float32
    matrix = torch.linspace(-1, 1, side**2, device=device).sin().to(dtype).view(side, side)
    maps, weights = matrix.view(1, 16, -1, side).movedim(-1, 1), matrix[..., None, None]
    products = (lambda: matrix @ matrix, lambda: torch.conv2d(maps, weights))
    return 2 * side**3 / min(seconds(product, device) for product in products * 5)
