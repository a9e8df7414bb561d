"""`relc parse`: the scene graph of a picture, or of each in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datagen.core.progress import Progress, unwatched
from datagen.core.settings import to_plain
from relmodel.api.photographs import load_reader
from relmodel.api.picture_files import Pictures
from relmodel.core.calls import public_call
from relmodel.core.not_found import gathering_not_found


@public_call
def parse(
    image: str | Path,
    *,
    draw: str | Path | None = None,
    objects: str | Sequence[str] | None = None,
    run: str | Path | None = None,
    detector: str | Path | None = None,
    model: str | None = None,
    device: str = "auto",
    progress: Progress = unwatched,
) -> dict[str, Any]:
    """Returns {"objects", "relations", "description"}, or for a folder {"results": [those, and "file"]}.

    The arguments are the options of `relc parse`.
    """
    pictures = Pictures(image)
    pictures.require_drawable("--draw", draw)
    parser = load_reader("parse", run, model, device, detector, objects)
    graphs = {}
    with gathering_not_found(pictures.is_folder):
        for path, pixels in pictures.read(progress):
            found, relations, description = parser.parse(pixels)
            graphs[path] = {
                "objects": list(map(to_plain, found)),
                "relations": [each._asdict() for each in relations],
                "description": description,
            }
            if draw:
                pictures.save_drawing(draw, path, parser.draw_graph(pixels))
    if pictures.is_folder:
        return {"results": [{"file": str(path), **graph} for path, graph in graphs.items()]}
    return graphs[pictures.source]
