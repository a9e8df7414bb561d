"""Stores the statistics of a run's training pictures, and makes its `PictureCheck` from them."""

import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.files import read_versioned_json, write_json
from datagen.core.settings import from_plain, to_plain
from datagen.store.dataset import Dataset, Split
from relmodel.api.registry import abilities
from relmodel.core.familiarity import PictureCheck
from relmodel.core.picture_statistics import PictureStatistics, Thumbnail
from relmodel.core.run_folder import RunConfig, shipped_runs

STATISTICS_NAME, FORMAT_VERSION = "picture_statistics.json", 1
_PHOTOS = "photos"  # Its detector has learned from pictures of every kind, so it checks none.
_STRETCHES, _SCENES_PER_STRETCH = 16, 16  # Neighbouring scenes are read together.
_TASKS = {"edit": "edit", "retrieve": "score", "parse": "parse", "ask": "answer questions about", "judge": "judge"}
_log = logging.getLogger("relc")


def checks_pictures(run: RunConfig) -> bool:
    return run.model != _PHOTOS and any(each in _TASKS for each in abilities(run))


def write_statistics(folder: Path, sets: Sequence[Dataset], split: str) -> None:
    sets = list({each.path: each for each in sets}.values())  # A set may be named twice, to give it more steps.
    fitted = [
        PictureStatistics.fit(_spread_over(each[split]), each.manifest.world, each.manifest.look) for each in sets
    ]
    write_json(folder / STATISTICS_NAME, {"format_version": FORMAT_VERSION, "sets": list(map(to_plain, fitted))})


def picture_check(name: str, folder: Path, run: RunConfig) -> PictureCheck | None:
    """None where nothing is known of the run's pictures.

    The shipped statistics of the same look count too. They stand in for those that an older run lacks, unless it
    learned from further data sets, whose looks it did not record.
    """
    if not checks_pictures(run):
        return None
    own = _read_statistics(folder)
    looks = {each.look for each in own} if own or run.data.others else {run.data.look}
    shipped = [each for _, sets in _shipped().values() for each in sets if each.look and each.look in looks]
    statistics = [each for index, each in enumerate(own + shipped) if each not in (own + shipped)[:index]]
    return PictureCheck(name, abilities(run), statistics, functools.partial(_advice, run.model)) if statistics else None


def _advice(model: str, picture: Thumbnail, ability: str) -> str:
    """Names a shipped run only if it has the ability, and one of the same `model` before others."""
    worlds = {name: each.world for name, (_, sets) in _shipped().items() for each in sets if each.covers(picture)}
    if worlds:
        suited, kind = list(worlds), f"pictures of {min(worlds.values())}"
    elif picture.is_photograph:
        suited, kind = [name for name, (run, _) in _shipped().items() if run.model == _PHOTOS], "photographs"
    else:
        return ""
    for name in sorted(suited, key=lambda name: _shipped()[name][0].model != model):
        if ability in abilities(_shipped()[name][0]):
            return f"For {kind}, use {'--judge' if ability == 'judge' else '--run'} {name}."
    return f"No shipped run can {_TASKS[ability]} {kind}."


@functools.cache
def _shipped() -> dict[str, tuple[RunConfig, list[PictureStatistics]]]:
    return {name: (RunConfig.read(folder), _read_statistics(folder)) for name, folder in sorted(shipped_runs().items())}


def _read_statistics(folder: Path) -> list[PictureStatistics]:
    if not (path := folder / STATISTICS_NAME).exists():
        return []
    try:
        content = read_versioned_json(path, FORMAT_VERSION)
        require(content.get("sets"), "It has no data set.")
        return list(from_plain(tuple[PictureStatistics, ...], content["sets"], "sets"))
    except RelcError:
        _log.warning("%s cannot be read, and is ignored. Delete it, and repeat the run's 'relc train' command.", path)
        return []


def _spread_over(scenes: Split) -> Iterator[np.ndarray]:
    """A sample from all along the split, since an imported one may be sorted."""
    starts = np.linspace(0, len(scenes), _STRETCHES + 1).astype(int).tolist()
    for start, end in itertools.pairwise(starts):
        for index in range(start, min(end, start + _SCENES_PER_STRETCH)):
            yield scenes[index].image
