from typing import Any

import click

import relmodel
from datagen.core.scene import SceneObject
from datagen.language.description import Phrase
from relc import options
from relc.output import note, print_json, print_table, watching

_NOTHING = "Found no objects."


@click.command("parse")
@click.argument("image", type=options.PATH)
@click.option("--draw", type=options.PATH, metavar="FILE", help="Draw the boxes, the graph and the tree.")
@click.option(
    "--objects",
    metavar="NOUNS",
    help="For pretrained:photos: what to look for, as in cup,laptop. By default COCO's 80.",
)
@options.parser_run
@options.detector
@options.own_model
@options.device
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    """Print the objects and relations of an IMAGE, and a description that generate and edit accept.

    IMAGE may be a folder. Then each picture gets a line, and --draw names a folder too.

    \b
    Examples:
      relc parse scene.png --draw graph.png
      relc parse desk.jpg --run pretrained:photos --objects "cup,laptop"
    """
    with watching("Parsing") as progress:
        result = relmodel.parse(**arguments, progress=progress)
    if arguments["draw"]:
        note(f"Wrote {arguments['draw']}.")
    if as_json:
        print_json(result)
    elif "results" in result:
        for graph in result["results"]:
            click.echo(f"{graph['file']}: {graph['description'] or _NOTHING}")
    else:
        _print_graph(result)


def _print_graph(graph: dict[str, Any]) -> None:
    if not graph["objects"]:
        click.echo(_NOTHING)
        return
    others: list[dict[str, list[str]]] = [{} for _ in graph["objects"]]
    for relation in graph["relations"]:
        others[relation["subject"]].setdefault(relation["predicate"], []).append(str(relation["object"]))
    rows = []
    for number, (thing, own) in enumerate(zip(graph["objects"], others, strict=True)):
        stated = "; ".join(f"{name} {', '.join(ends)}" for name, ends in sorted(own.items()))
        rows.append((number, Phrase.of(SceneObject(**thing)), " ".join(map(str, thing["box"] or ())), stated))
    print_table(["", "object", "box", "relations to the others"], rows)
    click.echo(f"\n{graph['description']}")
