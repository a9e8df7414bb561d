"""`relc eval --protocol`: any text-to-image model's pictures, scored without a data set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from datagen.core.errors import require, require_choice, require_range
from datagen.core.progress import Progress
from relmodel.api.stages import stage
from relmodel.core.calls import public_call
from relmodel.core.devices import choose_device
from relmodel.core.ranks import current_ranks
from relmodel.evaluation.protocols.scoring import PROTOCOLS, score_folder


@public_call
def evaluate_by_protocol(
    name: str,
    prompts: str | Path | None,
    images: str | Path | None,
    detector: str | Path | None,
    n: int | None,
    out: str | Path | None,
    device: str,
    progress: Progress,
    other_options: Mapping[str, object],
) -> list[dict[str, Any]]:
    """`other_options` are those of `relc eval` that do not apply, by their flags. None may be set."""
    require_choice("protocol", name := str(name).lower(), PROTOCOLS)
    require(prompts and images, "--protocol needs --prompts FILE, and --images DIR with the pictures made from them.")
    given = [flag for flag, value in other_options.items() if value]
    require(not given, f"--protocol scores only the pictures of --images. Drop {' and '.join(given)}.")
    require(current_ranks().count == 1, "--protocol runs in one process. Start it without torchrun.")
    if n is not None:
        require_range("--n", n, 1, 10**9)
    protocol = PROTOCOLS[name]
    with stage(progress, "Evaluating") as report:
        return score_folder(
            protocol,
            Path(str(prompts)),
            Path(str(images)),
            str(detector or protocol.detector),
            n,
            Path(out) if out else None,
            choose_device(device),
            report,
        )
