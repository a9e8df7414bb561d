"""`relc parse`: the scene graph of a picture, or of each in a folder."""

from pathlib import Path
from typing import Any

from datagen.core.progress import Progress, unwatched
from datagen.core.settings import to_plain
from relmodel.api.load import choose_run, load_any
from relmodel.api.picture_files import Pictures
from relmodel.core.calls import public_call


@public_call
def parse(
    image: str | Path,
    *,
    draw: str | Path | None = None,
    run: str | Path | None = None,
    model: str | None = None,
    device: str = "auto",
    progress: Progress = unwatched,
) -> dict[str, Any]:
    """Returns {"objects", "relations", "description"}, or for a folder {"results": [those, and "file"]}.

    The arguments are the options of `relc parse`.
    """
    pictures = Pictures(image)
    pictures.require_drawable("--draw", draw)
    parser = load_any(choose_run("parse", run, model, device), device)
    graphs = {}
    for path, pixels in pictures.read(progress):
        objects, relations, description = parser.parse(pixels)
        graphs[path] = {
            "objects": list(map(to_plain, objects)),
            "relations": [each._asdict() for each in relations],
            "description": description,
        }
        if draw:
            pictures.save_drawing(draw, path, parser.draw_graph(pixels))
    if pictures.is_folder:
        return {"results": [{"file": str(path), **graph} for path, graph in graphs.items()]}
    return graphs[pictures.source]
