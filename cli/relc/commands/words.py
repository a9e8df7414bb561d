from collections.abc import Mapping, Sequence

import click

import relmodel
from relc import options
from relc.output import print_json


@click.command("words")
@options.run
@options.as_json
def command(run: str | None, as_json: bool) -> None:
    """List the nouns, attributes and relations that a model knows, with examples.

    \b
    Example:
      relc words --run pretrained:igibson
    """
    known = relmodel.words(run)
    if as_json:
        print_json(known)
        return
    click.echo(f"Nouns: {_with_synonyms(known['nouns'])}")
    for attribute, values in known["attributes"].items():
        click.echo(f"{attribute.capitalize()}s: {_with_synonyms(values)}")
    relations = [", ".join(phrasings) for phrasings in known["relations"].values()]
    for title, lines in (("Relations", relations), ("Examples", known["examples"])):
        if lines:
            click.echo("\n  ".join([f"{title}:", *lines]))


def _with_synonyms(words: Mapping[str, Sequence[str]]) -> str:
    return ", ".join(f"{word} ({', '.join(others)})" if others else word for word, others in words.items())
