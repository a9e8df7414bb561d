"""The options of `relc retrieve` and `relc parse` that only a model for photographs has."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.core.vocabulary import tidy
from relmodel.api.load import choose_run, load_any
from relmodel.api.registry import stored_spec
from relmodel.core.model import TrainedModel
from relmodel.core.run_folder import PRETRAINED, RunConfig, locate
from relmodel.training.spec import Ability

PHOTOS_RUN = f"{PRETRAINED}photos"


def load_reader(
    ability: Ability,
    run: str | Path | None,
    model: str | None,
    device: str,
    detector: str | Path | None,
    objects: str | Sequence[str] | None = None,
) -> TrainedModel:
    """The model that reads the pictures. Without a run, `detector` or `objects` means pretrained:photos."""
    config: dict[str, Any] = {"detector": str(detector)} if detector else {}
    if objects is not None:
        config["objects"] = _nouns(objects)
    run = choose_run(ability, PHOTOS_RUN if config and run is None else run, model, device)
    for key in config:
        is_known = key in stored_spec(RunConfig.read(locate(run))).sampler_keys
        require(is_known, f"--{key} does not apply to {run}. Drop it, or use --run {PHOTOS_RUN}.")
    return load_any(run, device, config)


def _nouns(objects: str | Sequence[str]) -> list[str]:
    """Of "A cup, laptop,", "cup" and "laptop"."""
    names = re.split(r"[,;\n]", objects) if isinstance(objects, str) else objects
    nouns = [noun for name in names if (noun := re.sub(r"^(an?|the) ", "", tidy(str(name))))]
    require(nouns, '--objects names no object. Give nouns with commas between them, as in "cup,laptop".')
    return list(dict.fromkeys(nouns))
