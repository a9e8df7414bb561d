"""The public function behind `relc data show`."""

from dataclasses import dataclass
from pathlib import Path

from datagen.core.errors import require_range
from datagen.core.geometry import RelationRules
from datagen.core.outputs import write_output
from datagen.core.pictures import encode, picture_format
from datagen.core.progress import Progress, unwatched
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import Manifest
from datagen.store.overview import contact_sheet, label_balance

_MOST_SCENES_SHOWN = 400


@dataclass(frozen=True)
class Overview:
    world: str
    counts: dict[str, int]  # Scenes, by split.
    skipped: dict[str, int]  # Records that an import left out, by reason.
    balance: dict[str, dict[str, int]]  # For each kind of label, how often each value occurs.
    sheet: Path


def has_misread_rotations(manifest: Manifest) -> bool:
    """Whether a set holds the rotations of CLEVR's own files as degrees, which they are not."""
    is_real_clevr = (manifest.world, manifest.rules) == ("clevr", RelationRules(stack_radius=0.0))
    return is_real_clevr and manifest.config.get("format") == "clevr" and "rotation" not in manifest.config


def show(
    data: str | Path | Dataset,
    out: str | Path | None = None,
    *,
    n: int = 16,
    split: str | None = None,
    progress: Progress = unwatched,
) -> Overview:
    """Counts a data set's labels, and draws the first `n` scenes of a split to `out`, as `relc data show` does."""
    require_range("n", n, 1, _MOST_SCENES_SHOWN)
    dataset = open_dataset(data)
    sheet = Path(out or f"{dataset.path.resolve().name}-sheet.png")
    image_format, scenes = picture_format(sheet), dataset.split(split or next(iter(dataset)))
    shown = (scenes[index] for index in range(min(n, len(scenes))))
    write_output(sheet, encode(contact_sheet(shown), image_format))
    manifest = dataset.manifest
    return Overview(manifest.world, manifest.scene_counts, manifest.skipped, label_balance(dataset, progress), sheet)
