"""What this machine offers."""

import importlib.metadata
import math
import os
from pathlib import Path

DEVICES = ("auto", "cpu", "cuda", "mps")
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """The cores that this process may use. A container often sees more than it is allowed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = _CPU_QUOTA.read_text().split() if _CPU_QUOTA.is_file() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def versions(*names: str) -> dict[str, str]:
    """The versions of those distributions that are installed."""
    return {name: found.version for name in names for found in importlib.metadata.distributions(name=name)}
