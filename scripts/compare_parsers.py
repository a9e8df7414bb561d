"""Trains and scores the seven rows of the VCTree paper, at equal steps on one frozen detector, and prints a table."""

import logging
import statistics
from pathlib import Path
from typing import Any

import click

import datagen
import relmodel
from relmodel.evaluation.metrics.intervals import mean

_ON_RENDERS = (
    *(f"{protocol}_axis_R@true" for protocol in ("predcls", "sgcls", "sgdet")),
    "sgdet_graph_R@50",
    "sgdet_graph_pooled_mR@100",
)
_ON_PHOTOGRAPHS = (
    "predcls_graph_pooled_mR@20",
    *(f"{protocol}_graph_pooled_mR@100" for protocol in ("predcls", "sgcls", "sgdet")),
    "predcls_graph_R@100",
)


def rows(steps: int) -> dict[str, tuple[str, dict[str, Any]]]:
    """By the row's name: its model and its settings."""
    phases = {"first_steps": steps // 2, "reinforced_steps": steps // 12, "supervised_steps": steps // 6}
    return {
        "FREQ": ("freq", {}),
        "MOTIFS": ("motifs", {}),
        "Chain": ("vctree", {"structure": "chain"}),
        "Overlap": ("vctree", {"structure": "overlap"}),
        "Multi-Branch": ("vctree", {"structure": "multi-branch"}),
        "VCTree-SL": ("vctree", {}),
        "VCTree-HL": ("vctree", {"learning": "hybrid", "hybrid": phases}),
    }


def cell(estimates: list[dict[str, Any]]) -> str:
    """The mean over seeds, with an interval for both the choice of scenes and the seed.

    On each side, the reach of the bootstrap over scenes and that of Student's interval over seeds add in quadrature.
    """
    value, low, high = (statistics.fmean(each[key] for each in estimates) for key in ("value", "low", "high"))
    values = [each["value"] for each in estimates]
    by_seed = mean(values)["high"] - value if len(set(values)) > 1 else 0
    below, above = ((reach**2 + by_seed**2) ** 0.5 for reach in (value - low, high - value))
    return f"{100 * value:.1f} ({100 * max(0, value - below):.1f}\N{EN DASH}{100 * min(1, value + above):.1f})"


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--test", type=click.Path(exists=True, path_type=Path), help="The set to score on. By default DATA.")
@click.option("--detector", default="pretrained:parser", show_default=True, help="The run whose detector all share.")
@click.option("--seeds", type=click.IntRange(1), default=1, show_default=True, help="Runs of each row.")
@click.option("--steps", type=click.IntRange(12), default=300, show_default=True, help="Of each run.")
@click.option("--n", type=click.IntRange(1), default=200, show_default=True, help="Test scenes, at most.")
def compare(data: Path, out: Path, test: Path | None, detector: str, seeds: int, steps: int, n: int) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("relc").setLevel(logging.INFO)
    runs: dict[str, list[Path]] = {name: [] for name in rows(steps)}
    for seed in range(seeds):
        for name, (model, settings) in rows(steps).items():
            folder, config = out / f"{name.lower()}-{seed}", settings | {"detector": {"run": detector}}
            length = 1 if model == "freq" else steps  # It only counts.
            runs[name].append(
                relmodel.train(data, folder, model=model, preset="cpu", steps=length, seed=seed, config=config)
            )

    scenes = datagen.open(test or data)
    metrics, lines = _ON_RENDERS if scenes.manifest.rules else _ON_PHOTOGRAPHS, []
    for name, folders in runs.items():
        report = out / "reports" / name.lower()
        results = relmodel.evaluate(folders, scenes, ["parsing"], n=min(n, len(scenes["test"])), out=report)
        lines.append([name, *(cell([row for row in results if row["metric"] == metric]) for metric in metrics)])
    for line in (["Row", *(f"`{metric}`" for metric in metrics)], ["---"] * (1 + len(metrics)), *lines):
        click.echo(f"| {' | '.join(line)} |")


if __name__ == "__main__":
    compare()
