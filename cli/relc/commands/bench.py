import importlib.util

import click

from relc import options
from relc.output import note, print_json, print_table, watching


@click.command("bench")
@click.argument("name", type=options.choice("datagen"), required=False)
@click.option("--n", type=int, default=8, show_default=True, help="Scenes of each world.")
@options.as_json
def command(name: str | None, n: int, as_json: bool) -> None:
    """Time relc beside a baseline, in one run. Leave the machine idle meanwhile.

    datagen times each world's standard quality, labels included, beside the same scenes at 512 samples, rebuilt for
    each picture and not denoised. psnr compares with those pictures after denoising.

    \b
    Example:
      relc bench datagen
    """
    results = []
    if missing := [library for library in ("bpy", "pybullet") if not importlib.util.find_spec(library)]:
        note(f"Skipped datagen: it needs {' and '.join(missing)}, which install with relc on Python 3.11 only.")
    else:
        from datagen.benchmark import bench_datagen

        with watching("Timing") as progress:
            results = bench_datagen(n, progress)
    if as_json:
        print_json({"results": results})
    elif results:
        columns = {"name": "", "ours": ".3f", "baseline": ".2f", "unit": "", "speedup": ".1f", "psnr": ".1f"}
        columns |= {"worst_psnr": ".1f", "denoising": ".0%", "outside_cycles": ".0%"}
        print_table(list(columns), [[format(row[key], form) for key, form in columns.items()] for row in results])
