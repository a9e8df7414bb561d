"""All rows that are finished, as one table and one page."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relmodel.api.reproduction.recipe import Budget, Row
from relmodel.api.reproduction.rows import GRID_NAME, finished_row
from relmodel.evaluation import table
from relmodel.evaluation.charts import data_url
from relmodel.evaluation.report import template
from relmodel.evaluation.results_folder import write_results
from relmodel.evaluation.tasks import CONTROLS, TASKS

PUBLISHED = "published generation"


@dataclass(frozen=True)
class Comparison:
    """On one world. `folder` has a folder for each row."""

    world: str
    folder: Path
    rows: Mapping[str, Row]
    budget: Budget
    text_model: str

    def results(self) -> list[dict[str, Any]]:
        """Every row's. The controls, which each row repeats, stand once."""
        found = [each | {"world": self.world} for name in self.rows for each in self._finished(name).get("results", [])]
        return list({(each["run"], each["task"], each["metric"], each["relations"]): each for each in found}.values())

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headers and lines: what each row learned from, each task's main metric, and last the published figures."""
        columns = [(task, TASKS[task].metric) for task in self.budget.tasks]
        columns.insert(1, ("generation", "classifier_accuracy"))
        lines = []
        for name, row in self.rows.items():
            finished = self._finished(name)
            figures = [_joined(finished.get("results", []), *column) if finished else "not run" for column in columns]
            published = " / ".join(f"{value:.2f}%" for value in row.published.get(self.world, ()))
            lines.append([row.titled(self.text_model), row.learns_from, *figures, published])
        ceilings = [_joined(self.results(), CONTROLS, metric) for metric in ("ceiling", "classifier_ceiling")]
        lines.append(["Real scenes", "", *ceilings, *[""] * (len(columns) - 1)])
        titles = [f"{task} {metric}, K = {' / '.join(map(str, self.budget.tasks[task]))}" for task, metric in columns]
        return ["model", "learned from", *titles, PUBLISHED], lines

    def galleries(self) -> list[dict[str, Any]]:
        return [
            finished | {"learns_from": row.learns_from, "grid": data_url(grid.read_bytes(), "png")}
            for name, row in self.rows.items()
            if (finished := self._finished(name)) and (grid := self.folder / name / GRID_NAME).is_file()
        ]

    def _finished(self, name: str) -> dict[str, Any]:
        return finished_row(self.folder / name) or {}


def _joined(results: list[dict[str, Any]], task: str, metric: str) -> str:
    rows = sorted(
        (each for each in results if (each["task"], each["metric"]) == (task, metric)),
        key=lambda each: each["relations"],
    )
    return " / ".join(table.cells(row)[table.HEADERS.index("value")] for row in rows)


def write_report(comparisons: list[Comparison], preset: str, out: Path) -> list[dict[str, Any]]:
    results = [row for each in comparisons for row in each.results()]
    page = template("comparison.html.jinja").render(comparisons=comparisons, preset=preset, headers=table.HEADERS)
    write_results(out, results, page)
    return results
