"""How often a run prefers a true relation of real CLEVR to the flipped one, over all pairs that can be named.

python scripts/score_real_flips.py FOLDER --skip 40
"""

import itertools
from collections import Counter
from pathlib import Path

import click
import numpy as np

import relmodel
from datagen.formats import clevr
from datagen.language.description import Description, Phrase
from relmodel.evaluation.metrics.intervals import ratio


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--skip", type=click.IntRange(0), default=0, help="Leave out this many pictures at the start.")
@click.option("--n", type=click.IntRange(1), help="By default all the others.")
@click.option("--run", default="pretrained:clevr", show_default=True)
def main(folder: Path, skip: int, n: int | None, run: str) -> None:
    """FOLDER holds CLEVR's scenes/ and images/. An object is named by its four attributes, if no other has them."""
    model, right, asked = relmodel.load(run), [], []
    pictures = {path.name: path for path in folder.glob("images/*/*")}
    shown = (scene for scene in clevr.read(folder).records if scene.name in pictures)
    for scene in itertools.islice(shown, skip, n and skip + n):
        counts = Counter(map(Phrase.of, scene.objects))
        unique = {index for index, thing in enumerate(scene.objects) if counts[Phrase.of(thing)] == 1}
        true = [
            each for each in scene.relations if each.subject < each.object and {each.subject, each.object} <= unique
        ]
        flipped = [each._replace(predicate=model.vocabulary.predicate(each.predicate).inverse) for each in true]
        texts = [str(Description.of(scene.objects, [each])) for each in (*true, *flipped)]
        energy = {match.description: match.energy for match in model.retrieve(pictures[scene.name], texts)}
        own, other = np.reshape([energy[text] for text in texts], (2, -1))
        right.append((own < other).sum())
        asked.append(len(true))
    click.echo("{value:.1%} ({low:.1%} to {high:.1%}), n = {n:,}".format(**ratio(np.array(right), np.array(asked))))


if __name__ == "__main__":
    main()
