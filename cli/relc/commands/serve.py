import importlib.util
from contextlib import suppress
from pathlib import Path

import click

from datagen.core.errors import require
from relc import options
from relc.output import note

_USUAL_DATA = Path("data/clevr")


@click.command("serve")
@click.option("--run", "runs", multiple=True, help=f"{options.RUN_HELP} Repeatable. The shipped weights come too.")
@click.option("--data", type=options.PATH, help=f"To page through. By default {_USUAL_DATA}, if it is there.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Anyone who reaches it can use the page.")
@click.option("--port", type=click.IntRange(0, 65535), default=7860, show_default=True, help="0 takes a free one.")
@options.own_model
@options.device
def command(runs: tuple[str, ...], data: Path | None, host: str, port: int, model: str | None, device: str) -> None:
    """Open a playground: generate pictures, edit and read your own, and page through a data set.

    \b
    Example:
      relc serve --run runs/clevr-grounded --data data/clevr
    """
    require(importlib.util.find_spec("gradio"), "The playground needs Gradio. Run: pip install '.[serve]'")
    from datagen.store.dataset import open_dataset
    from relc.playground.models import Models
    from relc.playground.server import serve
    from relmodel.api.load import usual_run
    from relmodel.api.registry import model_spec

    if model:
        model_spec(model)
    scenes = open_dataset(data or _USUAL_DATA) if data or _USUAL_DATA.exists() else None
    models = Models(runs or [usual_run("generate")], device)
    with suppress(KeyboardInterrupt):
        serve(models, scenes, host, port, lambda address: note(f"The playground is at {address}. Ctrl-C ends it."))
