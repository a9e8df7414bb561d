from pathlib import Path

import click

from datagen.language.description import Phrase
from relc import options
from relc.output import note, print_json, print_table


@click.command("parse")
@click.argument("image", type=options.PATH)
@click.option("--draw", type=options.PATH, metavar="FILE", help="Draw the boxes, the graph and the tree.")
@options.parser_run
@options.device
@options.as_json
def command(image: Path, draw: Path | None, run: str | None, device: str, as_json: bool) -> None:
    """Print the objects and relations of an IMAGE, and a description that generate and edit accept.

    \b
    Example:
      relc parse scene.png --draw graph.png
    """
    from datagen.core.pictures import read_picture, write_picture

    pixels = read_picture(image)
    options.require_other_picture("--draw", draw, image)

    from relc.models import load_parser

    model = load_parser(run, device)
    objects, relations, description = model.parse(pixels)
    if draw:
        write_picture(draw, model.draw_graph(pixels))
        note(f"Wrote {draw}.")
    if as_json:
        graph = {"objects": list(map(vars, objects)), "relations": [each._asdict() for each in relations]}
        print_json(graph | {"description": description})
        return
    if not objects:
        click.echo("Found no objects.")
        return
    others: list[dict[str, list[str]]] = [{} for _ in objects]
    for subject, predicate, other in relations:
        others[subject].setdefault(predicate, []).append(str(other))
    stated = ("; ".join(f"{name} {', '.join(ends)}" for name, ends in sorted(own.items())) for own in others)
    print_table(
        ["", "object", "box", "relations to the others"],
        [
            (number, Phrase.of(thing), " ".join(map(str, thing.box or ())), text)
            for number, (thing, text) in enumerate(zip(objects, stated, strict=True))
        ],
    )
    click.echo(f"\n{description}")
