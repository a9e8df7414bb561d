from pathlib import Path

import click

from relc import options
from relc.output import note, print_json


@click.command("ask")
@click.argument("image", type=options.PATH)
@click.argument("question")
@click.option("--draw", type=options.PATH, metavar="FILE", help="Draw the boxes, and the tree for this question.")
@options.parser_run
@options.device
@options.as_json
def command(image: Path, question: str, draw: Path | None, run: str | None, device: str, as_json: bool) -> None:
    """Answer a QUESTION about an IMAGE.

    \b
    Example:
      relc ask scene.png "How many cubes are left of the red sphere?" --draw tree.png
    """
    from datagen.core.pictures import read_picture, write_picture

    pixels = read_picture(image)
    options.require_other_picture("--draw", draw, image)

    from relc.models import load_answerer

    model = load_answerer(run, device)
    answer = model.ask(pixels, question)
    if draw:
        write_picture(draw, model.draw_answer(pixels, question))
        note(f"Wrote {draw}.")
    print_json({"question": question, "answer": answer}) if as_json else click.echo(answer)
