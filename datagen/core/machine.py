"""What this machine offers."""

import importlib.metadata
import math
import os
import platform
import re
from pathlib import Path

DEVICES = ("auto", "cpu", "cuda", "mps")
_CPU_QUOTA, _CPU_INFO = Path("/sys/fs/cgroup/cpu.max"), Path("/proc/cpuinfo")


def usable_cores() -> int:
    """The cores that this process may use. A container often sees more than it is allowed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = _CPU_QUOTA.read_text().split() if _CPU_QUOTA.is_file() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def processor() -> str:
    """The processor's name. On Linux, `platform` knows only its architecture."""
    named = re.search(r"^model name\s*: (.+)", _CPU_INFO.read_text(), re.MULTILINE) if _CPU_INFO.is_file() else None
    return named[1] if named else platform.processor() or platform.machine()


def versions(*names: str) -> dict[str, str]:
    """The versions of those distributions that are installed."""
    return {name: found.version for name in names for found in importlib.metadata.distributions(name=name)}
