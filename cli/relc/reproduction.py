"""The order of work in `relc reproduce`. It lives here because `relmodel` never renders."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from datagen.core.errors import require_choice
from datagen.core.files import claim_folder, read_versioned_json, write_json
from datagen.core.settings import require_same
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest
from relc.output import note, watching
from relmodel.api.reproduction.comparison import Comparison, write_report
from relmodel.api.reproduction.recipe import Recipe
from relmodel.api.reproduction.rows import FORMAT_VERSION, Workbench, finished_row
from relmodel.core.devices import choose_device
from relmodel.core.text.models import CLIP, is_clip, text_model
from relmodel.evaluation.quality import feature_network
from relmodel.training.checkpoint import has_checkpoint

_WORLDS = ("clevr", "igibson")
_MARKER = "reproduction.json"
Job = tuple[str, str]  # A world and a row.


class Reproduction:
    def __init__(self, preset: str | None, out: Path | None, text: str | None, device: str) -> None:
        recipe, self._device, text = Recipe.read(), choose_device(device), text or CLIP
        preset = preset or ("gpu" if self._device.type == "cuda" else "cpu")
        self.out = out or Path("reproduction") / preset
        # Only a model that has also seen pictures can rank them.
        self._rows = {name: row for name, row in recipe.rows.items() if row.model or is_clip(text)}
        self._bench = Workbench(
            preset=preset, budget=recipe.presets[preset], text_model=text, device=device, watching=watching
        )

    def jobs(self, worlds: Sequence[str], rows: Sequence[str]) -> list[Job]:
        """Those that are left."""
        for name in rows:
            require_choice("row", name.lower(), self._rows)
        wanted = ((world, name.lower()) for world in worlds or _WORLDS for name in rows or self._rows)
        return [(world, name) for world, name in dict.fromkeys(wanted) if not finished_row(self.out / world / name)]

    def plan(self, jobs: Sequence[Job]) -> str:
        budget, lines = self._bench.budget, [f"The {self._bench.preset} preset, into {self.out}:"]
        length = f"{budget.minutes:,g} minutes" if budget.minutes else f"{budget.steps} steps"
        for world in dict.fromkeys(world for world, _ in jobs):
            scenes = f"{budget.scenes:,}" if budget.scenes else "the paper's number of"
            lines += [f"  {world}: render {scenes} train scenes at {budget.size} px"] * (not self._is_rendered(world))
        for world, name in jobs:
            training = f"train for {length}, " if self._rows[name].model else ""
            lines.append(f"  {world}, {name}: {training}score {budget.n:,} descriptions a cell")
        minutes = sum(budget.minutes or 0 for _, name in jobs if self._rows[name].model)
        total = f"Training takes {timedelta(minutes=minutes)} at most. Rendering and scoring come on top."
        return "\n".join([*lines, total if jobs else "  Every row is finished."])

    def run(self, jobs: Sequence[Job]) -> tuple[list[Comparison], list[dict[str, Any]]]:
        bench = self._bench
        # What has to be downloaded fails now, and not hours in.
        if any(
            self._rows[name].reads_text and not has_checkpoint(self.out / world / name / "run") for world, name in jobs
        ):
            text_model(bench.text_model, self._device)
        if jobs and "quality" in bench.budget.tasks:
            feature_network(self._device)
        with claim_folder(self.out, _MARKER):
            asked = {"format_version": FORMAT_VERSION, "preset": bench.preset, "text_model": bench.text_model}
            if (self.out / _MARKER).exists():
                require_same(self.out, read_versioned_json(self.out / _MARKER, FORMAT_VERSION), asked)
            write_json(self.out / _MARKER, asked)
        for world, name in jobs:
            note(f"\n{world}, {name}")
            bench.make(self._rows[name], self._data(world), self.out / world / name)
            self._report()
        return self._report()

    def _report(self) -> tuple[list[Comparison], list[dict[str, Any]]]:
        begun = (world for world in _WORLDS if (self.out / world).is_dir())
        comparisons = [
            Comparison(world, self.out / world, self._rows, self._bench.budget, self._bench.text_model)
            for world in begun
        ]
        return comparisons, write_report(comparisons, self._bench.preset, self.out)

    def _is_rendered(self, world: str) -> bool:
        folder = self.out / world / "data"
        return (folder / MANIFEST_NAME).is_file() and Manifest.read(folder).finished

    def _data(self, world: str) -> Dataset:
        folder, budget = self.out / world / "data", self._bench.budget
        if self._is_rendered(world):  # Perhaps on another machine: a GPU host often cannot render.
            return open_dataset(folder)
        from datagen.builder import build

        with watching(f"Rendering {world}") as progress:
            return build(world, budget.scenes, folder, test_n=budget.test_scenes, size=budget.size, progress=progress)
