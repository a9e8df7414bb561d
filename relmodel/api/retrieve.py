"""`relc retrieve`: descriptions ranked for a picture, or for each in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.core.progress import Progress, unwatched
from relmodel.api.descriptions import note_reading, read_descriptions, require_readable
from relmodel.api.photographs import PHOTOS_RUN, load_reader
from relmodel.api.picture_files import Pictures
from relmodel.core.calls import public_call
from relmodel.core.not_found import gathering_not_found

_READINGS_SHOWN = 20
_ANY_NOUN = f"For any noun, on a photograph, use --run {PHOTOS_RUN}."


@public_call
def retrieve(
    image: str | Path,
    descriptions: str | Sequence[str] = (),
    *,
    captions: str | Path | None = None,
    explain: str | Path | None = None,
    run: str | Path | None = None,
    detector: str | Path | None = None,
    model: str | None = None,
    device: str = "auto",
    progress: Progress = unwatched,
) -> dict[str, Any]:
    """Returns {"results": [{"description", "energy"}]}, the lowest energy first. For a folder each has "file" too.

    The arguments are the options of `relc retrieve`.
    """
    pictures = Pictures(image)
    pictures.require_drawable("--explain", explain)
    given = [descriptions] if isinstance(descriptions, str) else descriptions
    candidates = {f"Description {number}": text for number, text in enumerate(given, 1)}
    if captions:
        candidates |= read_descriptions(Path(captions))
    require(candidates, "There is nothing to rank. Give descriptions with -c, or a file of them with --captions.")
    scorer = load_reader("retrieve", run, model, device, detector)
    readings = [require_readable(scorer, text, place, _ANY_NOUN) for place, text in candidates.items()]
    for reading in readings[:_READINGS_SHOWN]:
        note_reading(reading)
    results = []
    with gathering_not_found(pictures.is_folder):
        for path, pixels in pictures.read(progress):
            matches = scorer.retrieve(pixels, list(candidates.values()))
            file = {"file": str(path)} if pictures.is_folder else {}
            results += [file | match._asdict() for match in matches]
            if explain:
                pictures.save_drawing(explain, path, scorer.explain(pixels, matches[0].description))
    return {"results": sorted(results, key=lambda row: row["energy"])}
