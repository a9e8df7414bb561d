"""How long work reports to whoever is watching."""

from collections.abc import Callable

Progress = Callable[[float, float | None], None]
"""Called with the amount done and the total, where that is known."""


def unwatched(done: float, total: float | None) -> None:
    """The `Progress` of a caller that does not care."""
