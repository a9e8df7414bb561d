"""Results go to stdout; notes and progress go to stderr. Nothing that is printed is read as markup."""

import json
import logging
import sys
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any

import click

from datagen.core.errors import UnfamiliarPictureWarning
from datagen.core.progress import Progress

_SECONDS_PER_LINE = 15  # Of progress, where stderr is a file.


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)  # A progress bar swaps sys.stderr, so that notes appear above it.


class Notes(logging.Handler):
    """Prints the library's log. A warning is one line that starts with "Warning:", given once and kept for --json."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            note(record.getMessage())
        elif (line := " ".join(record.getMessage().splitlines())) not in self.warnings:
            self.warnings.append(line)
            note(f"Warning: {line}")


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Sends the library's Python warnings to its log. Those of other packages are shown as before."""

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, UnfamiliarPictureWarning):
            logging.getLogger("relc").warning("%s", message)
        else:
            show_others(message, category, *place)

    with warnings.catch_warnings(action="always", category=UnfamiliarPictureWarning):
        show_others, warnings.showwarning = warnings.showwarning, show  # type: ignore[assignment]
        yield


def print_json(content: Mapping[str, Any]) -> None:
    """With the key "warnings" too, if the command has given any."""
    handlers = [each for each in logging.getLogger("relc").handlers if isinstance(each, Notes)]
    lines = dict.fromkeys([*content.get("warnings", ()), *(line for each in handlers for line in each.warnings)])
    click.echo(json.dumps({**content, "warnings": list(lines)} if lines else content))


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160).print(table)


def listed(counts: Mapping[str, int], most: int = 12) -> str:
    shown = [f"{count:,} {name}" for name, count in list(counts.items())[:most]]
    if len(counts) > most:
        shown.append(f"and {len(counts) - most:,} more kinds")
    return ", ".join(shown)


@contextmanager
def watching(title: str) -> Iterator[Progress]:
    """Shows progress and the time left, from the first report on: as a bar on a terminal, else as lines."""
    if not sys.stderr.isatty():
        yield _Lines(title)
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn(title, markup=False), progress.BarColumn(), progress.TaskProgressColumn())
    bar = progress.Progress(
        *columns, progress.TimeRemainingColumn(), console=Console(stderr=True), transient=True, refresh_per_second=2
    )
    with ExitStack() as stack:

        def report(done: float, total: float | None) -> None:
            if not bar.tasks:
                stack.enter_context(bar)
                bar.add_task(title, total=total, completed=done)  # type: ignore[arg-type]
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield report


class _Lines:
    def __init__(self, title: str) -> None:
        self._title = title
        self._first: tuple[float, float] | None = None  # When the first report came, and what was done by then.
        self._printed, self._done = time.monotonic(), 0.0

    def __call__(self, done: float, total: float | None) -> None:
        now = time.monotonic()
        is_new_stage, self._done = done < self._done, done
        started, head_start = self._first = (not is_new_stage and self._first) or (now, done)
        if now - max(started, self._printed) >= _SECONDS_PER_LINE and total and done > head_start:
            left = timedelta(seconds=round(max(0, total - done) * (now - started) / (done - head_start)))
            note(f"{self._title}: {done / total:.0%}, {left} left")
            self._printed = now
