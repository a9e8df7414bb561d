"""The public function behind `relc data verify`. It lends the store's checks the meshes of a set's world."""

import logging
from dataclasses import dataclass
from pathlib import Path

from datagen.core.errors import RelcError
from datagen.core.progress import Progress, unwatched
from datagen.store.dataset import Dataset
from datagen.store.inspection import has_misread_rotations
from datagen.store.manifest import Manifest
from datagen.store.verify import find_faults
from datagen.worlds.recipe import Recipe


@dataclass(frozen=True)
class Verification:
    faults: list[str]  # One sentence for each. None in a sound set.
    counts: dict[str, int]  # Scenes, by split.
    remedy: str


def verify(data: str | Path | Dataset, *, progress: Progress = unwatched) -> Verification:
    """Checks shards against their checksums, and labels against geometry and masks, as `relc data verify` does."""
    folder = data.path if isinstance(data, Dataset) else Path(data)
    manifest, silhouette = Manifest.read(folder), None
    faults: list[str] = []
    if manifest.rows_per_scene > 1 or manifest.output.get("amodal") or manifest.config.get("assets"):
        try:
            recipe = Recipe.stored(folder, manifest.config)
            faults += recipe.assets.faults()
            silhouette = None if faults else recipe.silhouette
        except RelcError as error:
            faults.append(str(error).removesuffix(manifest.remedy).strip())
    faults += find_faults(folder, progress, silhouette)
    if has_misread_rotations(manifest):
        logging.getLogger("relc").warning(
            f"{folder} was imported with CLEVR's `rotation` misread as degrees. A new --out gets the true rotations."
        )
    return Verification(faults, manifest.scene_counts, manifest.remedy)
