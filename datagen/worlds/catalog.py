"""Finds world configs: shipped ones by name, and users' files."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.pictures import PICTURE_SUFFIXES
from datagen.core.settings import from_plain, merge, read_toml
from datagen.worlds.config import Shape, WorldConfig
from datagen.worlds.folders import ConfigFiles
from datagen.worlds.mesh_files import OWN_APPEARANCE_SUFFIXES, SUFFIXES
from datagen.worlds.surroundings import BLENDER_HDRIS, HDRI_SUFFIXES, SHIPPED_FLOORS
from relc_assets import ASSETS

WORLDS = ("clevr", "igibson", "blocks", "zeroshot", "tabletop")
# They build on `WORLDS`.
_VARIANTS = ("clevr-v1", "clevr-varied", "clevr-square", "clevr-full", "clevr-towers", "igibson-full")
_TEXTURED_BACKDROP_SAMPLES = 4  # A plain floor does with 2.
# A config with one of these asks for its own sampling, or may have details that the base's `multires` would blur.
_BACKDROP_KEYS = {"samples", "backdrop_samples", "props", "surroundings", "lights", "camera", "shapes", "meshes"}
_SHIPPED = ASSETS / "worlds"


def config_path(config: str | Path) -> Path:
    """A user's file, or else the shipped config of that name."""
    shipped = _SHIPPED / f"{Path(config).stem}.toml"
    is_bare_name = Path(config).name == str(config)
    return shipped if is_bare_name and not Path(config).is_file() and shipped.is_file() else Path(config)


def config_files(config: str | Path | None, kept: Collection[str] = ()) -> ConfigFiles:
    return ConfigFiles(config_path(config).parent if config else Path(), kept)


def load_config(world: str | None, config: str | Path | None = None, kept: Collection[str] = ()) -> WorldConfig:
    """The shipped `world`, changed by `config`. Without a world, `config` names its base or stands on the stage.

    A folder that it names and that is gone is taken to hold the `kept` files that lay in it.
    """
    start, changes = _base_and_changes(world, config)
    try:
        files = config_files(config, kept)
        if changes.keys() & _BACKDROP_KEYS and "multires" not in changes:
            start.pop("multires", None)
        if "meshes" in changes:
            start["shapes"] = _folder_shapes(changes.pop("meshes"), files)
        if isinstance(surroundings := changes.get("surroundings"), dict):
            changes["surroundings"] = surroundings | _listed_surroundings(surroundings, files)
            if surroundings.get("hdris") and "lights" not in changes:  # The HDRI takes the place of the base's lamps.
                start["lights"] = {}
            if not changes.keys() & {"samples", "backdrop_samples"}:
                start["backdrop_samples"] = _TEXTURED_BACKDROP_SAMPLES
        return from_plain(WorldConfig, merge(start, changes))
    except RelcError as error:
        raise RelcError(f"{config}: {error}") from None


def world_name(world: str | None, config: str | Path | None) -> str:
    """The `name` that `load_config` gives, without a look at the folders that the config names."""
    start, changes = _base_and_changes(world, config)
    return str(changes.get("name", start["name"]))


def _base_and_changes(world: str | None, config: str | Path | None) -> tuple[dict[str, Any], dict[str, Any]]:
    require(world or config, f"Name a world ({', '.join(WORLDS)}), or give your own with --config FILE.toml.")
    changes = {} if config is None else read_toml(config_path(config))
    while changes.get("base") in _VARIANTS:
        changes = merge(read_toml(_SHIPPED / f"{changes.pop('base')}.toml"), changes)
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
    return start, changes


def _folder_shapes(table: Any, files: ConfigFiles) -> dict[str, Any]:
    """The shapes of a `[meshes]` table. Its keys, other than `folder`, apply to each."""
    shared = {"appearance": "own"} | from_plain(dict[str, Any], table, "meshes")
    require("folder" in shared, "The key 'meshes.folder' is missing.")
    require("designs" not in shared, "meshes.designs cannot be given: the folder's files are the designs.")
    folder = from_plain(str, shared.pop("folder"), "meshes.folder")
    is_own = from_plain(Shape, shared | {"designs": [folder]}, "meshes").is_own
    designs = files.designs_by_shape(folder, OWN_APPEARANCE_SUFFIXES if is_own else SUFFIXES)
    return {name: shared | {"designs": paths} for name, paths in designs.items()}


def _listed_surroundings(table: dict[str, Any], files: ConfigFiles) -> dict[str, list[str]]:
    kinds = {"hdris": (BLENDER_HDRIS, HDRI_SUFFIXES), "floors": (SHIPPED_FLOORS, PICTURE_SUFFIXES)}
    return {
        key: files.with_folders_listed(from_plain(tuple[str, ...], table[key], f"surroundings.{key}"), *kind)
        for key, kind in kinds.items()
        if table.get(key)
    }


def _shipped(name: str) -> dict[str, Any]:
    table = read_toml(_SHIPPED / f"{name}.toml")
    return merge(_shipped(table.pop("base")), table) if "base" in table else table
