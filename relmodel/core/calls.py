"""Decorators that make a public function work whatever numbers it is given, and whatever torch mode it is called in."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch

from datagen.core.machine import DEVICES
from relmodel.core.familiarity import warning_once

P = ParamSpec("P")
T = TypeVar("T")


def plain_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Turns numpy's and torch's scalars into Python's, also inside lists, tuples and dicts."""

    @functools.wraps(function)
    def converting(*args: P.args, **kwargs: P.kwargs) -> T:
        return function(*_plain(args), **_plain(kwargs))

    return converting


def public_call(function: Callable[P, T]) -> Callable[P, T]:
    """`plain_arguments`, and it leaves the caller's `inference_mode`, `no_grad` and `autocast` for the call.

    Sampling takes the gradient of an energy, and each model chooses its own precision. However many unfamiliar
    pictures the call reads, it warns once.
    """

    @functools.wraps(function)
    def in_default_modes(*args: P.args, **kwargs: P.kwargs) -> T:
        with warning_once(), torch.inference_mode(False), torch.enable_grad(), ExitStack() as stack:
            for device in DEVICES:
                if device != "auto" and torch.is_autocast_enabled(device):
                    stack.enter_context(torch.autocast(device, enabled=False))
            return function(*args, **kwargs)

    return plain_arguments(in_default_modes)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray | torch.Tensor) and value.ndim == 0):
        return value.item()
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "iU":  # Seeds, counts or texts.
        return value.tolist()
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if type(value) is dict:
        return {key: _plain(each) for key, each in value.items()}
    return value
