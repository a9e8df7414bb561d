"""Starting a run from another run's weights."""

import logging
from pathlib import Path

import torch
from torch import Tensor, nn

from datagen.core.errors import require
from datagen.core.vocabulary import ATTRIBUTES
from relmodel.core.run_folder import TRAIN_AGAIN, WEIGHTS_NAME, RunConfig, locate
from relmodel.core.tensor_files import read_tensors
from relmodel.training.presets import flatten

_log = logging.getLogger("relc")


def initial_weights(source: str | Path, run: RunConfig) -> dict[str, Tensor]:
    """The averaged weights of `source`. It refuses a run whose weights mean something else than those of `run`."""
    folder = locate(source)
    stored = RunConfig.read(folder)
    require(stored.model == run.model, f"--init {source} is a run of {stored.model}, not of {run.model}.")
    for kind in (*ATTRIBUTES, "predicate"):
        theirs, ours = stored.vocabulary.values(kind), run.vocabulary.values(kind)
        shared = min(len(theirs), len(ours)) if kind == "predicate" else None
        require(
            theirs[:shared] == ours[:shared],
            f"--init {source} has the {kind}s {', '.join(theirs) or '(none)'}, and the data has "
            f"{', '.join(ours) or '(none)'}. Only predicates may be added, at the end. Train without --init.",
        )
    sizes = flatten(run.settings)
    for key, value in flatten(stored.settings).items():
        if key.endswith(("image_size", "width")) and sizes.get(key, value) != value:
            _log.warning(
                "%s has %s = %s, and this run %s, so that part has to learn again.", source, key, value, sizes[key]
            )
    return read_tensors(folder / WEIGHTS_NAME, TRAIN_AGAIN)[0]


@torch.no_grad()
def copy_weights(weights: dict[str, Tensor], network: nn.Module) -> list[str]:
    """Copies every tensor of the same name, or its leading block if the shapes differ. Returns the names of the
    network's tensors that were not filled whole."""
    unfilled = []
    for name, own in network.state_dict().items():
        given = weights.get(name)
        if given is not None and given.ndim == own.ndim:
            block = tuple(slice(min(sides)) for sides in zip(own.shape, given.shape, strict=True))
            own[block] = given[block].to(own)
        if given is None or given.shape != own.shape:
            unfilled.append(name)
    return unfilled
