"""Finds a model's declaration by the name that --model takes. Only the model that is asked for is imported."""

import re
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.settings import from_plain
from relmodel.core.run_folder import RunConfig
from relmodel.training.spec import Ability, ModelSpec

ENTRY_POINT_GROUP = "relc.models"
BUILT_IN = {
    "grounded": "relmodel.models.grounded.spec:GROUNDED",
    "ebm": "relmodel.models.ebm.spec:EBM",
    "stylegan2": "relmodel.models.gan.spec:STYLEGAN2",
    "stylegan2-clip": "relmodel.models.gan.spec:STYLEGAN2_CLIP",
    "stylegan2-clip-multi": "relmodel.models.gan.spec:STYLEGAN2_CLIP_MULTI",
    "scene-graph-gan": "relmodel.models.gan.spec:SCENE_GRAPH_GAN",
    "vctree": "relmodel.models.vctree.spec:VCTREE",
    "motifs": "relmodel.models.vctree.spec:MOTIFS",
    "freq": "relmodel.models.vctree.spec:FREQ",
    "vctree-vqa": "relmodel.models.vctree.spec:VCTREE_VQA",
    "photos": "relmodel.models.photos.spec:PHOTOS",
    "judge": "relmodel.judges.spec:DETECTOR_SPEC",
    "classifier": "relmodel.judges.spec:CLASSIFIER_SPEC",
}
_MODULE_AND_NAME = re.compile(r"\w+(\.\w+)*:\w+")
_REQUIRED_SETTINGS = ("image_size", "batch_size", "average_decay")


class UnavailableModel(RelcError):
    """A run's model is neither built in, nor installed, nor named by the user."""


def model_spec(name: str) -> ModelSpec:
    """For a name that the user gave: a built-in model, an installed entry point, or "package.module:NAME"."""
    if ":" in name:
        require(_MODULE_AND_NAME.fullmatch(name), f"The model {name!r} is not of the form package.module:NAME.")
        # The `relc` script, unlike `python -m relc`, does not look for modules in the working folder.
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        return _imported(name, name)
    homes = BUILT_IN if name in BUILT_IN else _installed() | BUILT_IN
    require_choice("model", name, homes)
    return _imported(name, homes[name])


def stored_spec(config: RunConfig) -> ModelSpec:
    """For a name that a run's config.json gave. Anyone may have written that, so it cannot make us import a module."""
    name = config.model
    module, is_path, attribute = name.partition(":")
    if name in BUILT_IN or name in _installed():
        return model_spec(name)
    if name in _installed().values():
        return _imported(name, name)
    if not is_path:
        raise UnavailableModel(
            f"The run's model {name!r} is not installed. Install the package that provides it, or upgrade relc."
        )
    if isinstance(spec := getattr(sys.modules.get(module), "__dict__", {}).get(attribute), ModelSpec):
        return spec
    raise UnavailableModel(
        f"The run's model is {name}, and relc imports no module that only a run names. "
        f"If you trust that code, add --model {name}, or in Python import {module} first."
    )


def stored_settings(config: RunConfig) -> Any:
    return from_plain(stored_spec(config).settings, config.settings)


def abilities(config: RunConfig) -> tuple[Ability, ...]:
    """What a run can do, without loading its weights."""
    return stored_spec(config).abilities(stored_settings(config))


def _installed() -> dict[str, str]:
    return {each.name: each.value for each in entry_points(group=ENTRY_POINT_GROUP)}


def _imported(name: str, home: str) -> ModelSpec:
    try:
        spec = EntryPoint(name, home, ENTRY_POINT_GROUP).load()
    except (ImportError, AttributeError) as error:
        raise RelcError(f"Cannot import the model {home}: {error}.") from error
    require(isinstance(spec, ModelSpec), f"{home} is a {type(spec).__name__}, and has to be a relmodel.ModelSpec.")
    missing = [key for key in _REQUIRED_SETTINGS if not (spec.has_setting(key) or hasattr(spec.settings, key))]
    require(not missing, f"The settings of {home} lack {' and '.join(missing)}.")
    return spec
