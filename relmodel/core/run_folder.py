"""A run on disk: its config and its weights."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.files import read_versioned_json, write_json
from datagen.core.settings import from_plain, to_plain
from datagen.core.vocabulary import Vocabulary
from datagen.store.manifest import MANIFEST_NAME, Manifest
from relc_assets import ASSETS
from relmodel.core.tensor_files import read_tensors

FORMAT_VERSION = 2  # Format 1 lacks the predicates' records, `changed` and the data's absolute path.
CONFIG_NAME, WEIGHTS_NAME, STATE_NAME = "config.json", "weights.safetensors", "state.safetensors"
TRAIN_AGAIN = "Repeat the 'relc train' command that made the run."
SHIPPED, PRETRAINED = ASSETS / "pretrained", "pretrained:"


def shipped_runs() -> dict[str, Path]:
    """By the name that --run and --judge take."""
    return {f"{PRETRAINED}{path.parent.name}": path.parent for path in sorted(SHIPPED.glob(f"*/{CONFIG_NAME}"))}


def locate(run: str | Path) -> Path:
    """The folder of a run, or of shipped weights."""
    if str(run).startswith(PRETRAINED):
        require_choice("shipped run", str(run), shipped_runs())
        return shipped_runs()[str(run)]
    return Path(run)


@dataclass(frozen=True, kw_only=True)
class DataCard:
    path: str  # As it was given.
    absolute_path: str | None = None  # None in shipped runs.
    world: str
    split: str = "train"  # A judge may have trained on val.
    fingerprint: str  # Of that split.
    picture_size: tuple[int, int]
    seed: int | None = None  # This and `look` are None for imported data.
    look: str | None = None
    others: tuple[str, ...] = ()  # The paths of any further data sets. Of the above, only `fingerprint` covers them.


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    format_version: int = FORMAT_VERSION
    model: str
    preset: str
    seed: int
    settings: dict[str, Any]
    changed: tuple[str, ...] = ()  # The settings that the command set, and not the preset, as dotted keys.
    init: str | None = None  # The run whose weights it started from.
    vocabulary: Vocabulary
    data: DataCard
    versions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "RunConfig":
        remedy = "Make one with 'relc train'."
        require(folder.exists(), f"The run {folder} does not exist. {remedy}")
        require((folder / CONFIG_NAME).is_file(), f"{folder} is not a run: it has no {CONFIG_NAME}. {remedy}")
        content = read_versioned_json(folder / CONFIG_NAME, FORMAT_VERSION)
        try:
            return from_plain(cls, content | {"format_version": FORMAT_VERSION})
        except RelcError as error:
            raise RelcError(f"{folder / CONFIG_NAME} is damaged: {error} Restore it from a copy.") from None

    def write(self, folder: Path) -> None:
        write_json(folder / CONFIG_NAME, to_plain(self))

    def find_data(self, folder: Path) -> Path:
        """Where the (first) data set of the run in `folder` is now, from any working folder.

        Of the places where it may be, one that holds the scenes it trained on comes first, then any data set, and
        last the path as it was given. Where shipped weights are installed says nothing about where the data is.
        """
        given, home = Path(self.data.path), Path() if folder.is_relative_to(SHIPPED) else folder
        places = [given, Path(self.data.absolute_path or given), *(each / given for each in home.resolve().parents)]
        found = [place for place in places if (place / MANIFEST_NAME).is_file()]
        return next(filter(self._trained_on, found), found[0] if found else given)

    def find_text_model(self, folder: Path, name: str) -> str:
        """A text model's name, or where its folder is now if that was given relative to another working folder."""
        homes = [Path(), *folder.resolve().parents, *Path(self.data.absolute_path or ".").parents]
        return next((str(home / name) for home in homes if (home / name).is_dir()), name)

    def _trained_on(self, data: Path) -> bool:
        try:
            return bool(Manifest.read(data).as_of(self.data.split, self.data.fingerprint.split("+")[0]))
        except RelcError:
            return False


class LoadedRun(NamedTuple):
    """Where a loaded model came from."""

    name: str
    config: RunConfig  # With the sampler settings that are in use.
    device: str


def steps_trained(folder: Path, remedy: str = "") -> int:
    """`remedy` is the advice for damaged weights."""
    path = folder / WEIGHTS_NAME
    return int(read_tensors(path, remedy or f"Delete {folder}.")[1]["step"]) if path.exists() else 0


def load_weights(folder: Path, network: nn.Module) -> int:
    """Fills the network with the run's averaged weights, and returns the steps that they have trained for."""
    weights, facts = read_tensors(folder / WEIGHTS_NAME, TRAIN_AGAIN)
    load_state(network, weights, folder)
    return int(facts["step"])


def load_state(module: nn.Module, tensors: dict[str, Tensor], folder: Path) -> None:
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise RelcError(
            f"The checkpoint in {folder} does not fit its {CONFIG_NAME}. Restore both from a copy."
        ) from error
