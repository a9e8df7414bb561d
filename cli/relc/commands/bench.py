import importlib.util
from collections.abc import Callable
from typing import Any

import click

import datagen
import relmodel
from datagen.core.errors import require_range
from datagen.core.machine import processor
from datagen.core.progress import Progress
from relc import options
from relc.output import note, print_json, print_table, watching

_NAMES = ("langevin", "train", "generate", "retrieve", "datagen", "treelstm")
_Row = dict[str, Any]
# By heading: the key that a row needs, and how it is shown.
_COLUMNS: dict[str, tuple[str, Callable[[_Row], str]]] = {
    "name": ("name", "{name}".format_map),
    "ours": ("ours", "{ours:.3g}".format_map),
    "baseline": ("baseline", "{baseline:,.3f}".format_map),
    "unit": ("unit", "{unit}".format_map),
    "speedup": ("speedup", "{speedup:,.1f} ({speedup_low:,.1f} to {speedup_high:,.1f})".format_map),
    "tuned_speedup": ("tuned", "{tuned_speedup:.1f} ({tuned_samples} samples, {tuned_psnr:.1f} dB)".format_map),
    "MB, and baseline": ("memory", lambda row: f"{row['memory'] / 1e6:,.0f}, {row['baseline_memory'] / 1e6:,.0f}"),
    "GFLOP/s, of peak": ("flops", lambda row: f"{row['flops'] / 1e9:,.1f} of {row['peak_flops'] / 1e9:,.0f}"),
    "cost": ("cost", "{cost:.2f}".format_map),
    "view_cost": ("view_cost", "{view_cost:.2f}".format_map),
    "psnr": ("psnr", "{psnr:.1f}".format_map),
    "worst_psnr": ("worst_psnr", "{worst_psnr:.1f}".format_map),
    "denoising": ("denoising", "{denoising:.0%}".format_map),
    "outside_cycles": ("outside_cycles", "{outside_cycles:.0%}".format_map),
}


@click.command("bench")
@click.argument("name", type=options.choice(*_NAMES, "photos"), required=False)
@click.option("--n", type=int, default=8, show_default=True, help="Turns for each row. For datagen, scenes.")
@options.device
@options.as_json
def command(name: str | None, n: int, device: str, as_json: bool) -> None:
    """Time relc beside a baseline, in turns and after a warm-up. Leave the machine idle meanwhile.

    For the first four, the baseline is the paper's network as its release runs it: eager float32, a relation at a
    time, and the replay buffer on the host.

    \b
    langevin  A step of that network with three relations.
    train     A training step of the paper preset. On the CPU it has two images of 32 px.
    generate  Pictures from pretrained:clevr. A few steps of the baseline are timed and scaled up.
              cost is our time over our time for one relation.
    retrieve  Ranking 216 candidates. A few of the baseline's are timed and scaled up.
    datagen   Each world's standard quality on the CPU, beside 512 samples, rebuilt for each picture
              and not denoised. psnr compares with those pictures after denoising. tuned_speedup is over
              Cycles with persistent data, adaptive sampling and its own denoiser, at the fewest samples
              that reach our psnr. For tabletop, cost is its CPU time over that without textures and HDRI,
              and view_cost a further view's over a scene's.
    treelstm  64 scenes of ten objects, forward and backward, beside a call for each node.
    photos    Ranking 2, 200 and 1,000 descriptions with pretrained:photos. cost is our time over
              the detector's own pass. It downloads the detector, so it runs only when named.

    \b
    Example:
      relc bench generate
    """
    require_range("--n", n, 1, 1000)
    results = []
    for each in [name] if name else _NAMES:
        with watching(f"Timing {each}") as progress:
            rows = _datagen(n, progress) if each == "datagen" else relmodel.bench(each, n, device, progress=progress)
        results += rows
        if rows and not as_json:
            _print_rows(rows)
    if results and not as_json:
        note(f"The processor is {processor()}.")
    if as_json:
        print_json({"results": results})


def _print_rows(rows: list[_Row]) -> None:
    shown = {title: each for title, each in _COLUMNS.items() if any(row.get(each[0]) is not None for row in rows)}
    cells = [["" if row.get(key) is None else show(row) for key, show in shown.values()] for row in rows]
    print_table(list(shown), cells)


def _datagen(n: int, progress: Progress) -> list[_Row]:
    if missing := [library for library in ("bpy", "pybullet") if not importlib.util.find_spec(library)]:
        note(f"Skipped datagen: it needs {' and '.join(missing)}. On Python 3.11, pip install '.[physics]' has both.")
        return []
    return datagen.bench_datagen(n, progress)
