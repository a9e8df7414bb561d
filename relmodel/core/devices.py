"""Where to compute, and in which precision."""

import functools
import importlib.util
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from datagen.core.errors import require, require_choice
from datagen.core.machine import DEVICES, usable_cores


def choose_device(request: str) -> torch.device:
    require_choice("device", request, DEVICES)
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    name = next(name for name in present if present[name]) if request == "auto" else request
    require(present[name], f"--device {name} was asked for, but PyTorch finds no such GPU here. Use --device cpu.")
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    return torch.device(name)


def describe(device: torch.device, in_float32: bool = False) -> str:
    name = (
        torch.cuda.get_device_name(device)
        if device.type == "cuda"
        else {"mps": "Apple's GPU"}.get(device.type, "the CPU")
    )
    return f"{name} in {'bfloat16' if has_bfloat16(device) and not in_float32 else 'float32'}"


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def can_compile(device: torch.device) -> bool:
    """torch.compile needs Triton, which needs a Volta or later. On the CPU it would need a C++ compiler."""
    return (
        device.type == "cuda"
        and bool(importlib.util.find_spec("triton"))
        and torch.cuda.get_device_capability(device) >= (7, 0)
    )


def fast_precision(device: torch.device) -> AbstractContextManager:
    """Autocast to bfloat16, where the hardware has it."""
    return torch.autocast(device.type, torch.bfloat16) if has_bfloat16(device) else nullcontext()


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """Copies through pinned memory, since a copy from ordinary memory waits for all of the GPU's work."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
