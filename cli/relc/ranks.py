"""Commands that torchrun may start several times."""

import functools
import os
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any


def on_all_ranks(command: Callable[..., None]) -> Callable[..., None]:
    """Only rank 0 prints. An error is printed further out, so that every rank reports its own."""

    @functools.wraps(command)
    def joining(**arguments: Any) -> None:
        from relmodel.core.ranks import joined

        with joined(arguments["device"]) as ranks, ExitStack() as stack:
            if not ranks.writes:
                nowhere = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
                stack.enter_context(redirect_stdout(nowhere))
                stack.enter_context(redirect_stderr(nowhere))
            command(**arguments)

    return joining
