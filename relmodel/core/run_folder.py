"""A run on disk: what it is, its weights, and the state that resumes it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.files import read_versioned_json, write_json
from datagen.core.settings import from_plain, to_plain
from datagen.core.vocabulary import Vocabulary
from relc_assets import ASSETS
from relmodel.core.tensor_files import read_tensors, write_tensors
from relmodel.training.learner import Learner

FORMAT_VERSION = 1
CONFIG_NAME, WEIGHTS_NAME, STATE_NAME = "config.json", "weights.safetensors", "state.safetensors"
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
            return from_plain(cls, content)
        except RelcError as error:
            raise RelcError(f"{folder / CONFIG_NAME} is damaged: {error} Restore it from a copy.") from None

    def write(self, folder: Path) -> None:
        write_json(folder / CONFIG_NAME, to_plain(self))

    @property
    def identity(self) -> dict[str, Any]:
        """What a command has to repeat in order to resume the run."""
        return {
            "model": self.model,
            "preset": self.preset,
            "seed": self.seed,
            "the data's fingerprint": self.data.fingerprint,
            **self.settings,
        }


class Position(NamedTuple):
    """How far training has come."""

    step: int = 0
    seconds: float = 0.0
    scenes: int = 0  # That all ranks together have taken.


def save(folder: Path, learner: Learner, average: nn.Module, position: Position) -> None:
    """The state holds the averaged weights too, so a kill between the two files costs nothing."""
    state = _prefixed("learner", learner.state_dict()) | _prefixed("average", average.state_dict())
    for number, optimizer in enumerate(learner.optimizers):
        for index, moments in optimizer.state_dict()["state"].items():
            state |= _prefixed(f"optimizer{number}.{index}", moments)
    write_tensors(folder / STATE_NAME, state, position._asdict())
    write_tensors(folder / WEIGHTS_NAME, average.state_dict(), position._asdict())


def restore(folder: Path, learner: Learner, average: nn.Module, batch_size: int) -> Position:
    state, facts = read_tensors(folder / STATE_NAME, "Restore it from a copy, or train anew with another --out.")
    _fill(learner, _under("learner", state), folder)
    _fill(average, _under("average", state), folder)
    for number, optimizer in enumerate(learner.optimizers):
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in _under(f"optimizer{number}", state).items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensor.clone()
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return Position(int(facts["step"]), facts["seconds"], int(facts.get("scenes", facts["step"] * batch_size)))


def steps_trained(folder: Path) -> int:
    path = folder / WEIGHTS_NAME
    return int(read_tensors(path, f"Delete {folder}.")[1]["step"]) if path.exists() else 0


def load_weights(folder: Path, network: nn.Module) -> None:
    weights, _ = read_tensors(folder / WEIGHTS_NAME, "Repeat the 'relc train' command that made the run.")
    _fill(network, weights, folder)


def _fill(module: nn.Module, tensors: dict[str, Tensor], folder: Path) -> None:
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise RelcError(
            f"The checkpoint in {folder} does not fit its {CONFIG_NAME}. Restore both from a copy."
        ) from error


def _prefixed(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}."): tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}.")
    }
