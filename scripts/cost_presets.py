"""Counts what the costliest training step of each preset takes: python scripts/cost_presets.py data/clevr"""

from functools import partial
from pathlib import Path

import click

from datagen.store.dataset import open_dataset
from relmodel.api.registry import model_spec
from relmodel.benchmarks.timing import profile
from relmodel.core.devices import choose_device
from relmodel.training import presets
from relmodel.training.batches import Batches
from relmodel.training.corpus import Corpus

_ALL = ("cpu", "gpu", "paper")
_PRESETS = {"grounded": _ALL[:2], "ebm": _ALL, "stylegan2": _ALL, "vctree": _ALL, "vctree-vqa": _ALL}
# Too large for a small machine: one step has this batch, and its figures are scaled up.
_SMALL_BATCHES = {("ebm", "paper"): 1, ("stylegan2", "gpu"): 4, ("stylegan2", "paper"): 2}


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    corpus, device = Corpus([open_dataset(data)], "train"), choose_device("auto")
    click.echo("| `--model` | `--preset` | Length | Batch | Weights, millions | GFLOP a step | MB a step |")
    for model, preset in ((model, preset) for model, own in _PRESETS.items() for preset in own):
        kind = model_spec(model)
        resolve = partial(
            presets.resolve, kind.settings, model, preset, corpus.sets[0].manifest.world, presets=kind.presets
        )
        course = resolve({})
        whole, size = course.settings.batch_size, _SMALL_BATCHES.get((model, preset), course.settings.batch_size)
        chains = {"chains": {"count": size}} if (model, preset) == ("ebm", "paper") else {}
        settings = kind.fitted(resolve({"batch_size": size, **chains}).settings, corpus)
        learner = kind.learner(settings, corpus.vocabulary, device)
        learner.prepare(batches := Batches(corpus, settings.image_size, 0, learner.reads_masks))
        step = profile(partial(learner.learn, batches.take(0, size), 0), device)
        weights, scale = sum(each.numel() for each in learner.network.parameters()), whole / size
        figures = (
            f"{weights / 1e6:.1f} | {step.operations * scale / 1e9:,.0f} | {(step.peak_bytes or 0) * scale / 1e6:,.0f}"
        )
        click.echo(f"| `{model}` | `{preset}` | {course.schedule} | {whole}{'*' * (scale > 1)} | {figures} |")


if __name__ == "__main__":
    main()
