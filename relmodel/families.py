"""The kinds of model, by the name that --model takes. Each has its presets in relc_assets/presets/<name>.toml."""

from datagen.core.errors import require_choice
from relmodel.energy.learner import EnergyLearner
from relmodel.energy.model import EnergyModel
from relmodel.energy.settings import EnergySettings
from relmodel.training.learner import Family

DEFAULT_MODEL = "ebm"
_FAMILIES = {"ebm": Family(EnergySettings, EnergyLearner, EnergyModel)}


def family(name: str) -> Family:
    require_choice("model", name, _FAMILIES)
    return _FAMILIES[name]
