"""Scores models on CLEVR v1.0 where an import will not do: on part of a split, and on scenes without pictures.

python scripts/score_real_clevr.py graphs FOLDER --skip 40
python scripts/score_real_clevr.py questions FOLDER QUESTIONS.json
python scripts/score_real_clevr.py edits FOLDER --skip 40 --out edits
"""

import itertools
import json
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from datagen.core.pictures import read_picture, tile, write_picture
from datagen.core.questions import Question
from datagen.core.vocabulary import ATTRIBUTES, tidy
from datagen.formats import clevr
from datagen.language.description import Description, Phrase
from datagen.language.logic import holds
from datagen.store.rows import Labels
from relmodel.api.load import choose_run, load_any
from relmodel.core.edits import quiet_edits
from relmodel.evaluation.metrics.graphs import matches, pooled, tally
from relmodel.evaluation.metrics.intervals import Estimate, rate
from relmodel.evaluation.tasks.questions import accuracy

_WIDTH, _HEIGHT = 480, 320
_EXISTING = click.Path(exists=True, path_type=Path)
_run = click.option("--run", default="pretrained:parser", show_default=True)


@click.group()
def main() -> None:
    """FOLDER holds CLEVR's scenes/ and images/."""


@main.command()
@click.argument("folder", type=_EXISTING)
@click.option("--skip", type=click.IntRange(0), default=0, help="Leave out this many pictures at the start.")
@click.option("--n", type=click.IntRange(1), help="By default all the others.")
@_run
def graphs(folder: Path, skip: int, n: int | None, run: str) -> None:
    """What `relc parse` finds. An object is right with all four attributes, and its centre in place."""
    model, tallies = load_any(choose_run("parse", run), "auto"), []
    pictures = {path.name: path for path in folder.glob("images/*/*")}
    shown = (scene for scene in _scenes(folder) if scene.name in pictures)
    for scene in itertools.islice(shown, skip, n and skip + n):
        objects, relations, _ = model.parse(pictures[scene.name])
        tallies.append(tally(objects, relations, scene, ATTRIBUTES))
    _print(pooled(tallies))


@main.command()
@click.argument("folder", type=_EXISTING)
@click.argument("file", type=_EXISTING)
@_run
def questions(folder: Path, file: Path, run: str) -> None:
    """Answers from the true scenes. FILE lists image_filename, question, ground_truth and answer_type."""
    model, by_picture = load_any(choose_run("ask", run), "auto"), defaultdict(list)
    for entry in json.loads(file.read_text(encoding="utf-8")):
        question = Question(entry["question"], (tidy(str(entry["ground_truth"])),), entry["answer_type"])
        by_picture[entry["image_filename"]].append(question)
    scenes = [scene for scene in _scenes(folder) if scene.name in by_picture]
    asked = [by_picture[scene.name] for scene in scenes]
    texts = [[question.text for question in own] for own in asked]
    answers, guesses = (
        list(map(model.answers_from_labels, scenes, texts)),
        list(map(model.question_only_answers, texts)),
    )
    kinds = sorted({question.kind for own in asked for question in own})
    figures = {"from_true_scene": accuracy(asked, answers), "question_only": accuracy(asked, guesses)}
    _print(figures | {f"from_true_scene, {kind}": accuracy(asked, answers, kind) for kind in kinds})


@main.command()
@click.argument("folder", type=_EXISTING)
@click.option("--skip", type=click.IntRange(0), default=0, help="Leave out this many pictures at the start.")
@click.option("--n", type=click.IntRange(1), help="By default all the others.")
@click.option("--run", default="pretrained:clevr", show_default=True)
@click.option("--out", type=click.Path(path_type=Path), help="A folder for each picture beside its edit.")
@quiet_edits()
def edits(folder: Path, skip: int, n: int | None, run: str, out: Path | None) -> None:
    """Reverses one random relation in each picture, and has pretrained:parser judge the result.

    The other objects are kept if each that the parser found is still in place, and it finds no object too many.
    """
    editor, parser = load_any(choose_run("edit", run), "auto"), load_any("pretrained:parser", "auto")
    pictures, results = {path.name: path for path in folder.glob("images/*/*")}, defaultdict(list)
    shown = (scene for scene in _scenes(folder) if scene.name in pictures)
    for scene in itertools.islice(shown, skip, n and skip + n):
        phrases = list(map(Phrase.of, scene.objects))
        unique = {index for index, phrase in enumerate(phrases) if phrases.count(phrase) == 1}
        if not (relations := [each for each in scene.relations if {each.subject, each.object} <= unique]):
            continue
        true = random.Random(scene.id).choice(relations)
        wish = Description.of(scene.objects, [true._replace(subject=true.object, object=true.subject)])
        given = read_picture(pictures[scene.name])
        edited = editor.edit(given, str(wish), scene.id)
        before, after = parser.parse(given), parser.parse(edited)
        was_found, is_found = (matches(each.objects, scene, ATTRIBUTES).any(0) for each in (before, after))
        others = [index for index in range(len(phrases)) if index not in (true.subject, true.object)]
        has_no_extra = len(after.objects) <= max(len(before.objects), len(phrases))
        is_kept = has_no_extra and bool((is_found >= was_found)[others].all())
        is_reversed = holds(wish, after.objects, after.relations)
        verdicts = {
            "reversed and kept": is_reversed and is_kept,
            "reversed": is_reversed,
            "kept": is_kept,
            "true relation, unedited": holds(Description.of(scene.objects, [true]), before.objects, before.relations),
            "reversed, unedited": holds(wish, before.objects, before.relations),
        }
        for name, verdict in verdicts.items():
            results[name].append(verdict)
        if out:
            out.mkdir(parents=True, exist_ok=True)
            write_picture(
                out / f"{'passed' if is_reversed and is_kept else 'failed'}-{scene.name}", tile([given, edited])
            )
    _print({name: rate(verdicts) for name, verdicts in results.items()})


def _scenes(folder: Path) -> Iterator[Labels]:
    for index, record in enumerate(clevr.read(folder).records):
        known = {key: getattr(record, key) for key in ("name", "objects", "relations", "directions")}
        yield Labels(id=index, width=_WIDTH, height=_HEIGHT, caption="", **known)


def _print(figures: dict[str, Estimate]) -> None:
    for metric, numbers in figures.items():
        click.echo("{metric}: {value:.1%} ({low:.1%} to {high:.1%}), n = {n:,}".format(metric=metric, **numbers))


if __name__ == "__main__":
    main()
