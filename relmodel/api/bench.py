"""`relc bench`: times of the models beside their baselines."""

import logging
from collections.abc import Callable
from typing import Any

from datagen.core.errors import require_choice, require_range
from datagen.core.progress import Progress, unwatched
from relmodel.api.load import load
from relmodel.benchmarks.energy import bench_langevin, bench_train
from relmodel.benchmarks.generate import bench_generate
from relmodel.benchmarks.photos import bench_photos
from relmodel.benchmarks.retrieve import bench_retrieve
from relmodel.benchmarks.timing import Row, Timer
from relmodel.benchmarks.treelstm import bench_treelstm
from relmodel.core.calls import public_call
from relmodel.core.devices import choose_device
from relmodel.core.familiarity import unchecked
from relmodel.core.run_folder import PRETRAINED

_SHIPPED_RUN = f"{PRETRAINED}clevr"
_BENCHMARKS: dict[str, Callable[[Timer], list[Row]]] = {
    "langevin": bench_langevin,
    "train": bench_train,
    "generate": lambda timer: bench_generate(timer, load(_SHIPPED_RUN, timer.device.type)),
    "retrieve": lambda timer: bench_retrieve(timer, load(_SHIPPED_RUN, timer.device.type)),
    "treelstm": bench_treelstm,
    "photos": lambda timer: bench_photos(timer, load(f"{PRETRAINED}photos", timer.device.type)),
}
_log = logging.getLogger("relc")


@public_call
def bench(name: str, n: int = 8, device: str = "auto", *, progress: Progress = unwatched) -> list[dict[str, Any]]:
    """Returns the rows of `relc bench NAME --json`, from `n` turns. It times the models, not the renderer."""
    require_choice("benchmark", name, _BENCHMARKS)
    require_range("--n", n, 1, 1000)
    with unchecked():  # The pictures are noise.
        rows = _BENCHMARKS[name](Timer(n, choose_device(device), progress))
    _log.info("%s ran on %s. The range is that of single turns.", name, rows[0]["device"])
    if name in ("generate", "retrieve"):
        _log.info("Only a part of the baseline is timed, and scaled up.")
    return rows
