"""A frozen copy of the network for Langevin chains, in which only the images get a gradient."""

import collections
import functools
import logging
import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn

from datagen.core.errors import is_out_of_memory
from relmodel.core.devices import can_compile, has_bfloat16
from relmodel.models.ebm.blocks import GROUPS, plain_layer
from relmodel.models.ebm.network import Energy, EnergyNetwork, Tower
from relmodel.training.clauses import Term

_STEPS_BEFORE_COMPILING = 2000  # With one shape of batch. A short job would spend longer on compiling than it saves.


class FrozenNetwork:
    """A copy of the towers in the device's fastest precision and layout, with the spectral norm worked in."""

    def __init__(self, network: EnergyNetwork) -> None:
        device, settings = network.mean_image.device, network.settings
        self._network, self._dtype = network, torch.bfloat16 if has_bfloat16(device) else torch.float32
        with torch.device("meta"):
            self._towers = nn.ModuleList(Tower(layout, 1, settings, _frozen_layer) for layout in settings.towers)
        for tower in self._towers:
            del tower.modulate
            tower.to(self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
            tower.get_submodule("head").float()
        self._towers.to_empty(device=device).requires_grad_(False)
        self._compiles, self._eager_steps = can_compile(device), _STEPS_BEFORE_COMPILING
        self._steps = collections.Counter[tuple[int, int]]()
        self._compiled_shapes = set[tuple[int, int]]()

    def compile_at_once(self) -> None:
        self._eager_steps = 0

    @torch.no_grad()
    def given(self, clauses: Sequence[Term]) -> Energy:
        """As `EnergyNetwork.given`. It copies the present weights, so the result holds until the next call."""
        names, copies = zip(*self._towers.named_parameters(), strict=True)
        torch._foreach_copy_(copies, attrgetter(*names)(self._network.towers))
        modulations = [each.to(self._dtype) for each in self._network.modulations(clauses)]
        return lambda images: self._step(images, modulations)

    def _step(self, images: Tensor, modulations: list[Tensor]) -> Tensor:
        shape = (len(images), len(modulations[0]))
        self._steps[shape] += 1
        with torch.autocast(images.device.type, enabled=False):
            if self._compiles and self._steps[shape] > self._eager_steps and shape not in self._compiled_shapes:
                self._compiles = self._try_compiling(images, modulations)
                self._compiled_shapes.add(shape)
            if not self._compiles or shape not in self._compiled_shapes:
                return self._energies(images, modulations)
            torch.compiler.cudagraph_mark_step_begin()
            return self._compiled(images, modulations)

    def _try_compiling(self, images: Tensor, modulations: list[Tensor]) -> bool:
        """Returns whether it works. The backward pass compiles on its first use, so the trial takes a gradient too."""
        images = images.detach().requires_grad_()
        try:
            with torch.enable_grad():
                torch.autograd.grad(self._compiled(images, modulations).sum(), images)
        except Exception as error:  # Dynamo, Inductor, Triton and the C compiler each raise their own kinds.
            if is_out_of_memory(error):
                raise
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            logging.getLogger("relc").warning("torch.compile failed, so sampling goes on without it (%s).", cause)
            return False
        return True

    @functools.cached_property
    def _compiled(self) -> Callable[[Tensor, list[Tensor]], Tensor]:
        """This mode also replays the kernels as a CUDA graph."""
        return torch.compile(self._energies, mode="reduce-overhead", dynamic=False)

    def _energies(self, images: Tensor, modulations: list[Tensor]) -> Tensor:
        pyramid = [level.to(self._dtype) for level in self._network.pyramid(images)]
        return self._network.through(self._towers, pyramid, modulations)


def _frozen_layer(before: int, after: int) -> nn.Module:
    return nn.Sequential(plain_layer(before, after), _FrozenGroupNorm(math.gcd(GROUPS, after), after))


class _FrozenGroupNorm(nn.GroupNorm):
    def forward(self, input: Tensor) -> Tensor:
        if input.device.type != "cpu" or torch.compiler.is_compiling():
            return super().forward(input)
        return _GroupNormFunction.apply(input, self.weight, self.bias, self.num_groups, self.eps)


class _GroupNormFunction(torch.autograd.Function):
    """GroupNorm with a gradient for the input alone. On the CPU, with channels last, PyTorch's is far slower."""

    @staticmethod
    def forward(context: Any, maps: Tensor, gain: Tensor, bias: Tensor, groups: int, epsilon: float) -> Tensor:
        count, width, area = *maps.shape[:2], maps.shape[2:].numel()
        maps = maps.contiguous(memory_format=torch.channels_last)
        normalized, mean, scale = torch.native_group_norm(maps, gain, bias, count, width, area, groups, epsilon)
        context.save_for_backward(maps, gain, mean, scale)
        return normalized

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, None, None, None]:
        maps, gain, *moments = context.saved_tensors
        mean, scale = (each.float()[..., None] for each in moments)  # (images, groups, 1)
        gain = gain.float().view(mean.shape[1], -1)

        def group_mean(values: Tensor) -> Tensor:
            return (values.sum((2, 3)).unflatten(1, gain.shape) * gain).mean(-1, keepdim=True) / maps.shape[2:].numel()

        def by_channel(values: Tensor) -> Tensor:
            return values.expand(-1, *gain.shape).flatten(1).to(maps.dtype)[..., None, None]

        shift = group_mean(upstream)
        tilt = (mean * shift - group_mean(upstream * maps)) * scale**3
        gradient = torch.addcmul(by_channel(-tilt * mean - shift * scale), maps, by_channel(tilt))
        return gradient.addcmul_(upstream, by_channel(gain * scale)), None, None, None, None
