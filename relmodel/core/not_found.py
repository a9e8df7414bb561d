"""The warning that a detector does not find a noun that the user named."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from datagen.core.errors import first_few

_MESSAGE = "The detector finds no %s in %s. An object that is there may be small, hidden or known by another name."
_gathered: ContextVar[Counter[str] | None] = ContextVar("nouns_not_found", default=None)
_log = logging.getLogger("relc")


def warn_not_found(nouns: Sequence[str]) -> None:
    if (gathered := _gathered.get()) is None:
        _log.warning(_MESSAGE, first_few(nouns, "or"), "the picture")
    else:
        gathered.update(nouns)


@contextmanager
def ignoring_not_found() -> Iterator[None]:
    token = _gathered.set(Counter[str]())
    try:
        yield
    finally:
        _gathered.reset(token)


@contextmanager
def gathering_not_found(is_several: bool = True) -> Iterator[None]:
    """Gives one warning for all the pictures that are read inside, with the noun that is missed most often first."""
    token = _gathered.set(gathered := Counter[str]())
    try:
        yield
    finally:
        _gathered.reset(token)
    if gathered:
        nouns = first_few([noun for noun, _ in gathered.most_common()], "or")
        _log.warning(_MESSAGE, nouns, "some of the pictures" if is_several else "the picture")
