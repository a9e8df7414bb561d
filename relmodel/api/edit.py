"""`relc edit`: one picture, with objects removed or changed, and so that a description holds."""

import inspect
from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.core.pictures import read_picture
from datagen.core.progress import Progress, unwatched
from relmodel.api.descriptions import check_pictures, note_reading, require_readable
from relmodel.api.load import choose_run, load_any
from relmodel.api.picture_files import require_other_picture, save_picture
from relmodel.core.calls import public_call
from relmodel.core.edits import NO_OBJECTS, Changes, Removals, require_request
from relmodel.core.model import Model
from relmodel.training.presets import Config


@public_call
def edit(
    image: str | Path,
    description: str | None = None,
    *,
    remove: Removals = (),
    change: Changes = (),
    run: str | Path | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    config: Config | None = None,
    model: str | None = None,
    device: str = "auto",
    progress: Progress = unwatched,
) -> Path:
    """Writes the edited picture, and returns its path. The arguments are the options of `relc edit`."""
    require_request(description, remove, change)
    pixels, out = read_picture(Path(image)), Path(out or f"{Path(image).stem}-edited.png")
    require_other_picture("--out", out, Path(image))
    editor = load_any(choose_run("edit", run, model, device), device, config)
    objects = object_arguments(editor, remove, change)
    if description is not None:
        note_reading(require_readable(editor, description))
    save_picture(out, editor.edit(pixels, description, seed, progress=progress, **objects))
    if description is not None:
        check_pictures(editor, [out], description)
    return out


def object_arguments(editor: Model, remove: Removals, change: Changes) -> dict[str, Any]:
    """Those of the two that are given. A user's own model may have the signature without them."""
    objects: dict[str, Any] = {name: given for name, given in (("remove", remove), ("change", change)) if given}
    require(objects.keys() <= inspect.signature(editor.edit).parameters.keys(), NO_OBJECTS)
    return objects
