from collections import Counter
from typing import Any

import click

from relc import options
from relc.output import listed, watching


@click.command("datagen")
@click.argument("world", required=False)
@click.option("--n", type=int, help="Scenes to train on; for zeroshot, to test on. By default the paper's count.")
@click.option("--test-n", type=int, help="Test scenes. By default n/10.")
@click.option("--val-n", type=int, help="Validation scenes. By default n/50.")
@click.option("--out", type=options.PATH, help="By default data/<world>.")
@click.option("--size", type=options.Numbers("N or WxH", "[x\N{MULTIPLICATION SIGN}]", True), help="By default 128.")
@options.seed
@click.option("--quality", type=options.choice("draft", "standard", "reference"), default="standard", show_default=True)
@click.option("--objects", type=options.Numbers("MIN-MAX", "[-\N{EN DASH}]", True), help="Objects in a scene.")
@click.option("--where", metavar="DESCRIPTION", help="Render only scenes in which this holds.")
@click.option("--depth", is_flag=True, help="Store depth maps too.")
@click.option("--questions", type=int, default=0, help="Store this many questions about each scene, with answers.")
@click.option("--views", type=int, default=1, help="Show each scene from this many cameras, in a row for each.")
@click.option("--pairs", is_flag=True, help="Give each scene a twin, in which the caption's relation is reversed.")
@click.option("--amodal", is_flag=True, help="Store each object's whole mask too, with its hidden parts.")
@click.option("--image-format", type=options.choice("png", "webp"), default="png", show_default=True)
@click.option("--config", metavar="FILE.toml", help="Changes to the world, a world of your own, or clevr-v1.")
@click.option("--workers", type=int, help="Render processes. By default one for each core.")
@options.device
@click.option("--scheduler", metavar="ADDRESS", help="Render on the Dask cluster with this scheduler.")
def command(**arguments: Any) -> None:
    """Render scenes of a WORLD: clevr, igibson, blocks, zeroshot or tabletop.

    Repeating the command resumes it, and a larger --n extends the set.

    \b
    Examples:
      relc datagen clevr --n 1000
      relc datagen clevr --n 100 --where "a red cube left of a sphere" --out data/red-left
      relc datagen tabletop --n 100 --size 224 --pairs --views 2
      relc datagen --config examples/own_world/world.toml
    """
    from datagen.builder import build

    with watching("Rendering") as progress:
        data = build(**arguments, progress=progress)
    devices = sorted({device for shard in data.manifest.shards for device in shard.devices})
    rows = data.manifest.rows_per_scene
    scenes = f"{listed(data.manifest.scene_counts)} scenes{f' of {rows} pictures each' if rows > 1 else ''}"
    click.echo(f"{data.path} holds {scenes}, rendered on {' and '.join(devices)}.")
    if rejected := sum((Counter(shard.rejected) for shard in data.manifest.shards), Counter()):
        click.echo(f"Layouts rejected on the way: {listed(dict(rejected.most_common()))}.")
