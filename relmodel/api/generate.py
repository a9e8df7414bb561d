"""`relc generate`: pictures into a folder, written as they are made."""

import hashlib
import json
import logging
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from datagen.core.errors import require, require_range
from datagen.core.files import require_room_for_folder
from datagen.core.machine import versions
from datagen.core.outputs import NUMBERED_PICTURES, output_file, output_folder, write_output
from datagen.core.pictures import encode, read_picture, tile, write_film
from datagen.core.progress import Progress, unwatched
from datagen.language.description import Description
from datagen.language.logic import require_possible
from relmodel.api.descriptions import failing_statements, note_misses, note_reading, require_readable
from relmodel.api.load import choose_run, load_any
from relmodel.api.picture_files import require_picture_path, save_picture
from relmodel.core.calls import public_call
from relmodel.core.model import TrainedModel
from relmodel.core.pins import Pins, read_pins
from relmodel.core.sampler import MAX_PICTURES, Sampler, pictures_per_batch
from relmodel.core.tensor_files import checksum
from relmodel.training.presets import Config

_FILMED = 16
_LONGEST_FOLDER_NAME = 60
_log = logging.getLogger("relc")


@public_call
def generate(
    description: str,
    *,
    run: str | Path | None = None,
    n: int = 4,
    seed: int = 0,
    best_of: int = 1,
    pins: Pins = (),
    out: str | Path | None = None,
    grid: str | Path | None = None,
    gif: str | Path | None = None,
    layouts: str | Path | None = None,
    dry_run: bool = False,
    config: Config | None = None,
    model: str | None = None,
    device: str = "auto",
    progress: Progress = unwatched,
) -> dict[str, Any]:
    """Writes `n` pictures to `out`, and returns {"reading", "pictures": [{"file", "seed", "matches"}]}.

    Repeating the call resumes it. The arguments are the options of `relc generate`.
    """
    folder = Path(out or default_folder(description))
    require_range("--n", n, 1, MAX_PICTURES)
    _require_writable(folder, *(Path(each) if each else None for each in (grid, gif, layouts)))
    held = read_pins(pins)
    sampler = load_any(choose_run("generate", run, model, device), device, config)
    meaning = require_readable(sampler, description)
    note_reading(meaning)
    reading = meaning.plain() if isinstance(meaning, Description) else None
    if held or layouts:
        require(isinstance(sampler, Sampler), "--pin and --layouts need a run of the grounded model.")
    if isinstance(sampler, Sampler):
        sampler = sampler.pinned(pins) if held else sampler
        sampler.require_drawable(description)
    if dry_run:
        if isinstance(meaning, Description):
            require_possible(meaning)
        return {"reading": reading, "pictures": []}
    require(isinstance(sampler, Sampler) or (best_of == 1 and not gif), "--best-of and --gif need a relmodel.Sampler.")
    frames = []
    if gif and isinstance(sampler, Sampler):
        frames = sampler.film(description, sampler.seeds(description, min(n, _FILMED), seed, best_of))

    request = _Request(sampler, description, n, seed, best_of, bool(layouts), progress)
    size = pictures_per_batch(sampler.loaded_run.device)
    batches = [range(first, min(n, first + size)) for first in range(0, n, size)]
    names = [f"{index:05d}.png" for index in range(n)]
    # Drawn before the folder is touched, so that a description which the model refuses costs no earlier pictures.
    first_batch = request.draw(batches[0])
    failures, planned = [], []
    with output_folder(folder, call=_digest(_model_identity(sampler), description, n, seed, best_of, *held)) as written:
        if kept := sum(map(written.has, names)):
            _log.info("%s has %s of these %s pictures already.", folder, f"{kept:,}", f"{n:,}")
        for batch in batches:
            missing = [index for index in batch if not written.has(names[index])]
            if missing or layouts:
                # A batch is always drawn whole, so that a resumed call gives the very pictures of an unbroken one.
                pictures, scenes = request.draw(batch) if batch.start else first_batch
                planned += scenes
                for index in missing:
                    written.write(names[index], encode(pictures[index - batch.start]))
            else:
                pictures = [read_picture(folder / names[index]) for index in batch]
            failures += failing_statements(sampler, pictures, description)
        if grid:
            save_picture(Path(grid), tile([read_picture(folder / name) for name in names]))
    if gif:
        with output_file(Path(gif)) as scratch:
            write_film(scratch, [tile(frame) for frame in frames])
    if layouts:
        write_output(Path(layouts), "".join(json.dumps(each) + "\n" for each in planned).encode())
    matches = note_misses(failures)
    rows = [{"file": str(folder / names[index]), "seed": seed + index, "matches": matches[index]} for index in range(n)]
    return {"reading": reading, "pictures": rows}


@dataclass(frozen=True)
class _Request:
    model: TrainedModel
    description: str
    n: int
    seed: int
    best_of: int
    with_layouts: bool
    progress: Progress

    def draw(self, batch: range) -> tuple[list[np.ndarray], list[dict[str, Any]]]:
        """These of the `n` pictures, and their layouts if those are wanted."""
        model, description, first_seed = self.model, self.description, self.seed + batch.start

        def report(done: float, total: float | None) -> None:
            self.progress(batch.start + len(batch) * done / (total or 1), self.n)

        if not isinstance(model, Sampler):
            report(0, 1)
            return list(model.generate(description, len(batch), first_seed)), []
        if not self.with_layouts:
            return list(model.generate(description, len(batch), first_seed, best_of=self.best_of, progress=report)), []
        seeds = model.seeds(description, len(batch), first_seed, self.best_of, report)
        pictures, layouts = model.sample_with_layouts(description, seeds, report)
        return list(pictures), layouts


def default_folder(description: str) -> Path:
    """samples/<its words>. Where they do not fit, a digest of the whole keeps descriptions apart."""
    name = "-".join(re.findall(r"\w+", description.lower()))
    if not 0 < len(name) <= _LONGEST_FOLDER_NAME:
        name = f"{name[:_LONGEST_FOLDER_NAME].rstrip('-')}-{_digest(name or description)[:8]}".lstrip("-")
    return Path("samples") / name


def _require_writable(folder: Path, grid: Path | None, gif: Path | None, layouts: Path | None) -> None:
    require_room_for_folder(folder)
    if gif:
        require(gif.suffix.lower() == ".gif", f"Cannot write a film to {gif}. End its name in .gif.")
        require(not gif.is_dir(), f"{gif} is a folder. Give the name of a file.")
    if grid:
        require_picture_path(grid)
    if layouts:
        require(not layouts.is_dir(), f"{layouts} is a folder. Give the name of a file.")
        others = [each.resolve() for each in (folder, grid, gif) if each]
        require(layouts.resolve() not in others, f"{layouts} is another output too. Choose another name for --layouts.")
    for option, path in (("--grid", grid), ("--layouts", layouts)):
        if path and path.resolve().parent == folder.resolve():
            is_numbered = re.fullmatch(NUMBERED_PICTURES, path.name)
            require(not is_numbered, f"{path} is named like one of the pictures. Choose another name for {option}.")


def _model_identity(model: TrainedModel) -> list[Any]:
    """What decides a model's pictures: weights, settings and code, which a user may be changing between calls."""
    source = getattr(sys.modules.get(type(model).__module__), "__file__", None)
    changed_at = Path(source).stat().st_mtime_ns if source else None
    return [checksum(model.network.state_dict()), model.loaded_run.config.settings, versions("relc"), changed_at]


def _digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
