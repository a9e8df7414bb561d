"""Trains and scores one row into a folder of its own, so that rows can be made apart and gathered later."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datagen.core.files import read_versioned_json, write_json
from datagen.core.pictures import write_picture
from datagen.core.progress import Progress
from datagen.language.description import DescriptionText
from datagen.store.dataset import Dataset
from relmodel.api.evaluate import score
from relmodel.api.evaluated_runs import evaluated
from relmodel.api.load import load
from relmodel.api.registry import model_spec
from relmodel.api.reproduction.recipe import Budget, Row
from relmodel.api.stages import stage
from relmodel.api.train import train
from relmodel.core.devices import choose_device, describe
from relmodel.core.model import Model
from relmodel.core.run_folder import WEIGHTS_NAME
from relmodel.core.tensor_files import read_tensors
from relmodel.core.text.similarity import Similarity
from relmodel.evaluation.plan import Cell, Plan
from relmodel.evaluation.tasks import TASKS
from relmodel.training.monitor import sample_grid

FORMAT_VERSION = 1
ROW_NAME, GRID_NAME = "row.json", "samples.png"


@dataclass(frozen=True, kw_only=True)
class RowRunner:
    """What all rows of one reproduction share."""

    preset: str
    budget: Budget
    text_model: str
    device: str
    progress: Progress

    def run(self, row: Row, data: Dataset, folder: Path) -> None:
        title = row.titled(self.text_model)
        facts: dict[str, Any] = {"title": title}
        if row.model:
            with stage(self.progress, f"Training {title}") as progress:
                run = self._train(row, data, folder / "run", progress)
            model = load(run, self.device)
            facts["hardware"] = describe(choose_device(self.device), model_spec(row.model).in_float32)
            facts |= read_tensors(run / WEIGHTS_NAME, "Repeat the command.")[1]
            write_picture(folder / GRID_NAME, sample_grid(model, self._grid_descriptions(data)))
        else:
            model = Similarity(self.text_model, choose_device(self.device))
        results = self._evaluate(model, title, data, folder / "evaluation")
        write_json(folder / ROW_NAME, {"format_version": FORMAT_VERSION, **facts, "results": results})

    def _train(self, row: Row, data: Dataset, out: Path, progress: Progress) -> Path:
        return train(
            data,
            out,
            model=row.model,
            supervision=row.supervision,
            encoder=row.encoder,
            text_model=self.text_model if row.reads_text else None,
            # The grounded model is not the paper's, and has no such preset.
            preset="gpu" if self.preset == "paper" and not row.published else self.preset,
            minutes=self.budget.minutes,
            steps=self.budget.steps,
            device=self.device,
            progress=progress,
        )

    def _evaluate(self, model: Model, title: str, data: Dataset, out: Path) -> list[dict[str, Any]]:
        scored, cells = evaluated(title, model), dict[tuple[str, int | None], Cell]()
        tasks = {name: counts for name, counts in self.budget.tasks.items() if scored.can(str(TASKS[name].ability))}
        for name, counts in tasks.items():
            own = Plan(tasks=[name], n=self.budget.n, relations=counts, device=self.device).cells(data)
            cells |= {(cell.task, cell.relations): cell for cell in own}
        plan = Plan(tasks=list(tasks), n=self.budget.n, device=self.device)
        return score([scored], list(cells.values()), plan, out, progress=self.progress)

    def _grid_descriptions(self, data: Dataset) -> list[str]:
        """The first two test descriptions of each length."""
        cases = (TASKS["generation"].cases(data, "test", count, 2) for count in self.budget.tasks["generation"])
        return [DescriptionText.of(case.description) for own in cases for case in own]


def finished_row(folder: Path) -> dict[str, Any] | None:
    return read_versioned_json(folder / ROW_NAME, FORMAT_VERSION) if (folder / ROW_NAME).is_file() else None
