from pathlib import Path

import click

from datagen.core.errors import RelcError, require
from relc import options
from relc.output import note, print_json, print_table

MAX_CAPTION_BYTES = 10_000_000


@click.command("retrieve")
@click.argument("image", type=options.PATH)
@click.option("-c", "--caption", "descriptions", metavar="DESCRIPTION", multiple=True, help="A candidate. Repeatable.")
@click.option("--captions", type=options.PATH, metavar="FILE", help="More candidates, one a line.")
@click.option(
    "--explain", type=options.PATH, metavar="FILE", help="Draw each relation of the best one, with its energy."
)
@options.run
@options.device
@options.as_json
def command(
    image: Path,
    descriptions: tuple[str, ...],
    captions: Path | None,
    explain: Path | None,
    run: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Rank descriptions of an IMAGE. The lowest energy fits best.

    \b
    Example:
      relc retrieve scene.png -c "a cube left of a sphere" -c "a cube right of a sphere"
    """
    from datagen.core.pictures import read_picture, write_picture

    pixels = read_picture(image)
    options.require_other_picture("--explain", explain, image)
    candidates = {f"Description {number}": text for number, text in enumerate(descriptions, 1)}
    candidates |= _read_lines(captions) if captions else {}
    require(candidates, "There is nothing to rank. Give descriptions with -c, or a file of them with --captions.")

    from relc.models import load_sampler, require_readable

    model = load_sampler(run, device)
    for place, text in candidates.items():
        require_readable(model, text, place)
    matches = model.retrieve(pixels, list(candidates.values()))
    if explain:
        write_picture(explain, model.explain(pixels, matches[0].description))
        note(f"Wrote {explain}.")
    if as_json:
        print_json({"results": [match._asdict() for match in matches]})
    else:
        print_table(["energy", "description"], [(f"{match.energy: .3f}", match.description) for match in matches])


def _read_lines(path: Path) -> dict[str, str]:
    from datagen.core.files import require_size

    require(path.is_file(), f"The file {path} does not exist.")
    require_size(path, MAX_CAPTION_BYTES, "Split it.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError:
        raise RelcError(f"{path} is not text in UTF-8. Save it in that encoding.") from None
    return {f"{path}, line {number}": line.strip() for number, line in enumerate(lines, 1) if line.strip()}
