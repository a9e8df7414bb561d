"""`relc edit`: one picture, changed so that a description holds."""

from pathlib import Path

from datagen.core.pictures import read_picture
from datagen.core.progress import Progress, unwatched
from relmodel.api.descriptions import check_pictures, note_reading, require_readable
from relmodel.api.load import choose_run, load_any
from relmodel.api.picture_files import require_other_picture, save_picture
from relmodel.core.calls import public_call
from relmodel.training.presets import Config


@public_call
def edit(
    image: str | Path,
    description: str,
    *,
    run: str | Path | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    config: Config | None = None,
    model: str | None = None,
    device: str = "auto",
    progress: Progress = unwatched,
) -> Path:
    """Writes the edited picture, and returns its path. The arguments are the options of `relc edit`."""
    pixels, out = read_picture(Path(image)), Path(out or f"{Path(image).stem}-edited.png")
    require_other_picture("--out", out, Path(image))
    editor = load_any(choose_run("edit", run, model, device), device, config)
    note_reading(require_readable(editor, description))
    save_picture(out, editor.edit(pixels, description, seed, progress=progress))
    check_pictures(editor, [out], description)
    return out
