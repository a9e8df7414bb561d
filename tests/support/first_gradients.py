"""Trains models for two steps and keeps what each rank saw: python first_gradients.py DATA CLIP MODEL..."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

import relmodel
from relmodel.core import devices
from relmodel.core.ranks import Ranks, joined
from relmodel.models.ebm import frozen


def record(data, model, out, **options):
    """The gradients before and after the first averaging, and the weights at the last."""
    average, seen = Ranks.average_gradients, {}

    def recording(ranks, weights):
        weights = list(weights)

        def gradients():
            return torch.cat([(0 * each if each.grad is None else each.grad).detach().flatten() for each in weights])

        seen.setdefault("own", gradients())
        average(ranks, weights)
        seen.setdefault("shared", gradients())
        seen["weights"] = torch.cat([each.detach().flatten() for each in weights])

    Ranks.average_gradients = recording
    try:
        relmodel.train(data, out, model=model, preset="tiny", steps=2, device="cpu", **options)
    finally:
        Ranks.average_gradients = average
    return seen


if __name__ == "__main__":
    devices.has_bfloat16 = frozen.has_bfloat16 = lambda device: False
    data, clip, *models = sys.argv[1:]
    with joined("cpu") as ranks:
        for model in models:
            seen = record(data, model, model, text_model=clip if "clip" in model else None)
            save_file(seen, Path(f"{model}-{ranks.index}.safetensors"))
