"""The folder that `--out` names: its settings, its cache, and the results."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from datagen.core.files import claim_folder, read_versioned_json, write_json
from datagen.core.outputs import write_output
from datagen.core.settings import require_same
from relmodel.evaluation.cache import ResultCache

FORMAT_VERSION = 1
SETTINGS_NAME, RESULTS_NAME, REPORT_NAME = "evaluation.json", "results.json", "report.html"
CACHE_NAME = "answers.sqlite"


@contextmanager
def open_results_folder(folder: Path, settings: Mapping[str, Any]) -> Iterator[ResultCache]:
    """Holds the folder against other commands. It refuses one that has the results of other `settings`."""
    with claim_folder(folder, SETTINGS_NAME):
        if (folder / SETTINGS_NAME).exists():
            stored = read_versioned_json(folder / SETTINGS_NAME, FORMAT_VERSION)
            require_same(folder, stored.get("settings", {}), settings)
        write_json(folder / SETTINGS_NAME, {"format_version": FORMAT_VERSION, "settings": settings})
        with closing(ResultCache(folder / CACHE_NAME)) as cache:
            yield cache


def write_results(folder: Path, rows: Sequence[Mapping[str, Any]], page: str) -> None:
    write_output(folder / RESULTS_NAME, json.dumps({"results": rows}, indent=1).encode() + b"\n")
    write_output(folder / REPORT_NAME, page.encode())
