import importlib.util
from typing import Any

import click

from datagen.core.progress import Progress
from relc import options
from relc.output import note, print_json, print_table, watching

_COLUMNS = {"name": "", "ours": ".3f", "baseline": ",.2f", "unit": "", "speedup": ",.1f"}
_COLUMNS |= {"psnr": ".1f", "worst_psnr": ".1f", "denoising": ".0%", "outside_cycles": ".0%", "cost": ".2f"}


def _datagen(n: int, device: str, progress: Progress) -> list[dict[str, Any]]:
    if missing := [library for library in ("bpy", "pybullet") if not importlib.util.find_spec(library)]:
        note(f"Skipped datagen: it needs {' and '.join(missing)}, which install with relc on Python 3.11 only.")
        return []
    from datagen.benchmark import bench_datagen

    return bench_datagen(n, progress)


def _generate(n: int, device: str, progress: Progress) -> list[dict[str, Any]]:
    from relmodel.benchmark import bench_generate

    return bench_generate(n, device, progress)


def _treelstm(n: int, device: str, progress: Progress) -> list[dict[str, Any]]:
    from relmodel.parser.benchmark import bench_treelstm

    return bench_treelstm(n, device, progress)


_BENCHMARKS = {"datagen": _datagen, "generate": _generate, "treelstm": _treelstm}


@click.command("bench")
@click.argument("name", type=options.choice(*_BENCHMARKS), required=False)
@click.option("--n", type=int, default=8, show_default=True, help="Scenes, pictures or batches for each row.")
@options.device
@options.as_json
def command(name: str | None, n: int, device: str, as_json: bool) -> None:
    """Time relc beside a baseline, in one run. Leave the machine idle meanwhile.

    datagen times each world's standard quality on the CPU, labels included, beside the same scenes at 512 samples,
    rebuilt for each picture and not denoised. psnr compares with those pictures after denoising.

    generate times one picture from pretrained:clevr beside the paper preset of the paper's model, of which a few
    steps are timed and scaled up. cost is our time over our time for one relation.

    treelstm times the batched TreeLSTM, forward and backward, on 64 scenes of ten objects, beside one that makes a
    call for each node.

    \b
    Example:
      relc bench generate
    """
    results = []
    for each in [name] if name else _BENCHMARKS:
        with watching(f"Timing {each}") as progress:
            results += (rows := _BENCHMARKS[each](n, device, progress))
        if rows and not as_json:
            columns = [key for key in _COLUMNS if key in rows[0]]
            print_table(columns, [[format(row[key], _COLUMNS[key]) for key in columns] for row in rows])
    if as_json:
        print_json({"results": results})
