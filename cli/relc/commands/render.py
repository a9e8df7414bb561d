from typing import Any

import click

import datagen
from relc import options
from relc.output import print_json, watching


@click.command("render")
@click.argument("layouts", type=options.PATH)
@click.option("--out", type=options.PATH, metavar="DIR", help="By default data/<the file's name>.")
@click.option(
    "--size",
    type=options.Numbers("N or WxH", "[x\N{MULTIPLICATION SIGN}]", False),
    default="512",
    help="By default 512. N is the longer side.",
)
@click.option("--world", help="A shipped world. By default the file's, or else the first that has its words.")
@click.option("--config", metavar="FILE.toml", help="Changes to the world, or a world of your own.")
@options.seed
@click.option("--quality", type=options.choice("draft", "standard", "reference"), default="standard", show_default=True)
@click.option("--workers", type=int, help="Render processes. By default one for each core.")
@options.device
@options.as_json
def command(as_json: bool, size: tuple[int, ...], **arguments: Any) -> None:
    """Render a file of LAYOUTS with Cycles, as a data set with masks and labels, whose split is test.

    The pictures are renders, and not a model's samples.

    \b
    Example:
      relc generate "a red cube on a blue cylinder" --layouts layouts.jsonl
      relc render layouts.jsonl --size 512 --out data/rendered
    """
    with watching("Rendering") as progress:
        sides: Any = size[0] if len(size) == 1 else size
        data = datagen.render_layouts(**arguments, size=sides, progress=progress)
    count = data.manifest.counts["test"]
    if as_json:
        print_json({"data": str(data.path), "world": data.manifest.world, "scenes": count})
    else:
        scenes = "1 test scene" if count == 1 else f"{count:,} test scenes"
        click.echo(f"{data.path} holds {scenes} of {data.manifest.world}. See them with: relc data show {data.path}")
