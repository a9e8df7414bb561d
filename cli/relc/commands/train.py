from pathlib import Path
from typing import Any

import click

import relmodel
from relc import options
from relc.output import watching
from relc.ranks import on_all_ranks


@click.command("train")
@click.option(
    "--data", type=options.PATH, multiple=True, default=[Path("data/clevr")], help="Repeatable. By default data/clevr."
)
@click.option("--out", type=options.PATH, help="By default runs/<name of the data>-<model>.")
@click.option(
    "--model",
    help="To make pictures: grounded, the default, or ebm. Their baselines: stylegan2, stylegan2-clip, "
    "stylegan2-clip-multi or scene-graph-gan. To parse them: vctree, motifs or freq. "
    "To read photographs with any nouns: photos. "
    "To answer questions: vctree-vqa. For 'relc eval': judge or classifier. "
    "Your own: package.module:NAME.",
)
@click.option(
    "--supervision",
    type=options.choice("captions", "labels"),
    help="What grounded learns from. By default labels, where the data has positions or boxes.",
)
@click.option("--encoder", help="How the model reads a description: learned, the default, clip or clip-sentence.")
@options.text_model
@click.option("--preset", type=options.choice("tiny", "cpu", "gpu", "paper"), help="By default it follows the device.")
@click.option("--minutes", type=float, help="Stop after this long, in total. By default the preset's length.")
@click.option("--steps", type=int, help="Stop after this many steps, in total.")
@options.seed
@options.device
@click.option("--config", type=options.PATH, metavar="FILE.toml", help="Changes to the preset.")
@click.option("--init", metavar="RUN", help="Start from this run's weights, such as pretrained:clevr.")
@on_all_ranks
def command(**arguments: Any) -> None:
    """Train a model.

    Repeating the command resumes it, and a larger --minutes or --steps goes on from where it ended.

    \b
    Examples:
      relc train --data data/clevr --minutes 10
      torchrun --nproc-per-node 4 -m relc train     # on four GPUs
    """
    with watching("Training") as progress:
        folder = relmodel.train(**arguments, progress=progress)
    grids = folder / "samples"
    click.echo(f"The run is {folder}." + (f" Its sample grids are in {grids}." if grids.exists() else ""))
