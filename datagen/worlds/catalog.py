"""Finds world configs: shipped ones by name, and users' files."""

from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.settings import from_plain, merge, read_toml
from datagen.worlds.config import WorldConfig
from relc_assets import ASSETS

WORLDS = ("clevr", "igibson", "blocks", "zeroshot")
_SHIPPED = ASSETS / "worlds"


def config_path(config: str | Path) -> Path:
    """A user's file, or else the shipped config of that name."""
    shipped = _SHIPPED / f"{Path(config).stem}.toml"
    is_bare_name = Path(config).name == str(config)
    return shipped if is_bare_name and not Path(config).is_file() and shipped.is_file() else Path(config)


def load_config(world: str | None, config: str | Path | None = None) -> WorldConfig:
    """The shipped `world`, changed by `config`. Without a world, `config` names its base or stands on the stage."""
    require(world or config, f"Name a world ({', '.join(WORLDS)}), or give your own with --config FILE.toml.")
    changes = {} if config is None else read_toml(config_path(config))
    base = changes.pop("base", world)
    require(world in (None, base), f"{config} builds on the world {base!r}, not on {world!r}.")
    if base is None:
        # A world of one's own has only the colours that it lists.
        start = _shipped("stage") | {"name": Path(str(config)).stem}
        if "colors" in changes:
            del start["colors"]
    else:
        require_choice("world", str(base), WORLDS)
        start = _shipped(base)
    try:
        return from_plain(WorldConfig, merge(start, changes))
    except RelcError as error:
        raise RelcError(f"{config}: {error}") from None


def _shipped(name: str) -> dict[str, Any]:
    table = read_toml(_SHIPPED / f"{name}.toml")
    return merge(_shipped(table.pop("base")), table) if "base" in table else table
