"""`relc generate`: pictures into a folder, written as they are made."""

import hashlib
import json
import logging
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from datagen.core.errors import require, require_range
from datagen.core.machine import versions
from datagen.core.outputs import NUMBERED_PICTURES, output_file, output_folder
from datagen.core.pictures import encode, read_picture, tile, write_film
from datagen.core.progress import Progress, unwatched
from datagen.language.description import Description
from datagen.language.logic import require_possible
from relmodel.api.descriptions import check_pictures, note_reading, require_readable
from relmodel.api.load import choose_run, load_any
from relmodel.api.picture_files import require_picture_path, save_picture
from relmodel.core.calls import public_call
from relmodel.core.model import TrainedModel
from relmodel.core.sampler import MAX_PICTURES, Sampler
from relmodel.core.tensor_files import checksum
from relmodel.training.presets import Config

_FILMED = 16
_PICTURES_PER_BATCH, _PICTURES_PER_GPU_BATCH = 16, 128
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
    out: str | Path | None = None,
    grid: str | Path | None = None,
    gif: str | Path | None = None,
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
    _require_writable(folder, Path(grid) if grid else None, Path(gif) if gif else None)
    sampler = load_any(choose_run("generate", run, model, device), device, config)
    meaning = require_readable(sampler, description)
    note_reading(meaning)
    reading = meaning.plain() if isinstance(meaning, Description) else None
    if dry_run:
        if isinstance(meaning, Description):
            require_possible(meaning)
        return {"reading": reading, "pictures": []}
    require(isinstance(sampler, Sampler) or (best_of == 1 and not gif), "--best-of and --gif need a relmodel.Sampler.")
    frames = []
    if gif and isinstance(sampler, Sampler):
        frames = sampler.film(description, sampler.seeds(description, min(n, _FILMED), seed, best_of))

    def draw(batch: range) -> np.ndarray:
        def report(done: float, total: float | None) -> None:
            progress(batch.start + len(batch) * done / (total or 1), n)

        if isinstance(sampler, Sampler):
            return sampler.generate(description, len(batch), seed + batch.start, best_of=best_of, progress=report)
        report(0, 1)
        return sampler.generate(description, len(batch), seed + batch.start)

    size = _PICTURES_PER_GPU_BATCH if sampler.loaded_run.device == "cuda" else _PICTURES_PER_BATCH
    batches = [range(first, min(n, first + size)) for first in range(0, n, size)]
    names = [f"{index:05d}.png" for index in range(n)]
    # Drawn before the folder is touched, so that a description which the model refuses costs no earlier pictures.
    first_pictures = draw(batches[0])
    call = _digest(_model_identity(sampler), description, n, seed, best_of)
    with output_folder(folder, call=call) as written:
        if kept := sum(map(written.has, names)):
            _log.info("%s has %s of these %s pictures already.", folder, f"{kept:,}", f"{n:,}")
        for batch in batches:
            # A batch is always drawn whole, so that a resumed call gives the very pictures of an unbroken one.
            if missing := [index for index in batch if not written.has(names[index])]:
                pictures = draw(batch) if batch.start else first_pictures
                for index in missing:
                    written.write(names[index], encode(pictures[index - batch.start]))
        if grid:
            save_picture(Path(grid), tile([read_picture(folder / name) for name in names]))
    if gif:
        with output_file(Path(gif)) as scratch:
            write_film(scratch, [tile(frame) for frame in frames])
    matches = check_pictures(sampler, (folder / name for name in names), description)
    rows = [{"file": str(folder / names[index]), "seed": seed + index, "matches": matches[index]} for index in range(n)]
    return {"reading": reading, "pictures": rows}


def default_folder(description: str) -> Path:
    """samples/<its words>. Where they do not fit, a digest of the whole keeps descriptions apart."""
    name = "-".join(re.findall(r"\w+", description.lower()))
    if not 0 < len(name) <= _LONGEST_FOLDER_NAME:
        name = f"{name[:_LONGEST_FOLDER_NAME].rstrip('-')}-{_digest(name or description)[:8]}".lstrip("-")
    return Path("samples") / name


def _require_writable(folder: Path, grid: Path | None, gif: Path | None) -> None:
    require(folder.is_dir() or not folder.exists(), f"{folder} is a file. Choose a folder for --out.")
    if gif:
        require(gif.suffix.lower() == ".gif", f"Cannot write a film to {gif}. End its name in .gif.")
        require(not gif.is_dir(), f"{gif} is a folder. Give the name of a file.")
    if grid:
        require_picture_path(grid)
        is_numbered = grid.resolve().parent == folder.resolve() and re.fullmatch(NUMBERED_PICTURES, grid.name)
        require(not is_numbered, f"{grid} is named like one of the pictures. Choose another name for --grid.")


def _model_identity(model: TrainedModel) -> list[Any]:
    """What decides a model's pictures: weights, settings and code, which a user may be changing between calls."""
    source = getattr(sys.modules.get(type(model).__module__), "__file__", None)
    changed_at = Path(source).stat().st_mtime_ns if source else None
    return [checksum(model.network.state_dict()), model.loaded_run.config.settings, versions("relc"), changed_at]


def _digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
