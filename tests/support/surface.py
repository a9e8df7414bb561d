"""Everything that a user's program can name. Running this file adds what is new to the snapshot."""

import dataclasses
import inspect
from pathlib import Path

import click

import datagen
import relmodel
from datagen.core.scene import SceneObject
from datagen.store.dataset import Dataset, Split
from datagen.store.rows import Sample
from relc.main import main
from relc_assets import ASSETS
from relmodel.api.registry import BUILT_IN, model_spec
from relmodel.core.run_folder import shipped_runs
from relmodel.evaluation.tasks import TASKS

SNAPSHOT = Path(__file__).parents[1] / "compatibility" / "surface.txt"


def surface():
    lines = set(_command("relc", main))
    lines |= {f"task {name}" for name in TASKS} | {f"run {name}" for name in shipped_runs()}
    lines |= {f"world {path.stem}" for path in ASSETS.glob("worlds/*.toml")}
    for model in BUILT_IN:
        lines |= {f"model {model} {key}" for key in _keys(model_spec(model).settings)}
    for package in (datagen, relmodel):
        for name in package.__all__:
            lines |= set(_named(f"{package.__name__}.{name}", getattr(package, name)))
    for kind in (Dataset, Split):
        lines |= set(_named(kind.__name__, kind))
    return lines | {f"{kind.__name__}.{key}" for kind in (Sample, SceneObject) for key in _keys(kind)}


def _command(name, command):
    yield name
    for place, parameter in enumerate(command.params):
        for spelling in parameter.opts if isinstance(parameter, click.Option) else [f"argument {place}"]:
            yield f"{name} {spelling}"
            yield from (f"{name} {spelling} {choice}" for choice in getattr(parameter.type, "choices", ()))
    for word, below in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", below)


def _named(name, thing):
    yield name
    if inspect.isclass(thing):
        for key, member in vars(thing).items():
            yield from _named(f"{name}.{key}", member) if not key.startswith("_") else ()
    elif inspect.isfunction(thing):
        for place, each in enumerate(inspect.signature(thing).parameters.values()):
            yield f"{name}({each.name})" + f" at {place}" * (each.kind == each.POSITIONAL_OR_KEYWORD)


def _keys(settings):
    for field in dataclasses.fields(settings):
        yield field.name
        if dataclasses.is_dataclass(field.default):
            yield from (f"{field.name}.{key}" for key in _keys(field.default))


if __name__ == "__main__":
    known = set(SNAPSHOT.read_text().splitlines()) if SNAPSHOT.exists() else set()
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(known | surface())))
