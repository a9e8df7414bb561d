"""The warning about pictures that are unlike those a model or a judge learned from."""

import inspect
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from datagen.core.errors import UnfamiliarPictureWarning
from relmodel.core.picture_statistics import PictureStatistics, Thumbnail


@dataclass(frozen=True, eq=False)
class PictureCheck:
    """A run's test of the pictures that it reads."""

    run: str
    abilities: Sequence[str]
    statistics: Sequence[PictureStatistics]  # A picture is familiar if it is like any one of these data sets.
    advice: Callable[[Thumbnail, str], str]  # For an unfamiliar picture and an ability: what to use. It may be empty.

    def verdict(self, picture: Thumbnail, ability: str) -> str | None:
        """None if the picture is familiar, and otherwise the advice."""
        return None if any(each.covers(picture) for each in self.statistics) else self.advice(picture, ability)

    def verdicts(self, pictures: Iterable[np.ndarray], ability: str) -> list[str | None]:
        return [self.verdict(Thumbnail(pixels), ability) for pixels in pictures]

    def message(self, verdicts: Sequence[str | None], source: str = "") -> str:
        """The text of the warning, with the most frequent advice. It is empty if all pictures are familiar."""
        advice = [each for each in verdicts if each is not None]
        if not advice:
            return ""
        subject = f"{len(advice):,} of {len(verdicts):,} pictures" if len(verdicts) > 1 else "The picture"
        where, verb = f" of {source}" if source else "", "are" if len(advice) > 1 else "is"
        fault = f"{subject}{where} {verb} unlike those that {self.run} learned from, so the result may be wrong."
        return f"{fault} {Counter(advice).most_common(1)[0][0]}".strip()


# By each picture's checksum, so that it counts once however often the outermost public call reads it.
_verdicts: ContextVar[dict[PictureCheck, dict[int, str | None]]] = ContextVar("verdicts")
_is_checking: ContextVar[bool] = ContextVar("is_checking", default=True)


@contextmanager
def warning_once() -> Iterator[None]:
    """The outermost of these gives one warning, when it ends, for all that `note_pictures` has found in it.

    It warns before an error too, since an unfamiliar picture may be its cause.
    """
    if _verdicts.get(None) is not None:
        yield
        return
    found: dict[PictureCheck, dict[int, str | None]] = {}
    token = _verdicts.set(found)
    try:
        yield
    finally:
        _verdicts.reset(token)
        warn([check.message(list(verdicts.values())) for check, verdicts in found.items()])


@contextmanager
def unchecked() -> Iterator[bool]:
    """Models check no pictures in this. It yields whether they did before."""
    was_checking, token = _is_checking.get(), _is_checking.set(False)
    try:
        yield was_checking
    finally:
        _is_checking.reset(token)


def note_pictures(check: PictureCheck, pictures: Iterable[np.ndarray], ability: str) -> None:
    """Inside `warning_once`."""
    verdicts = _verdicts.get().setdefault(check, {})
    for pixels in pictures:
        if (key := zlib.crc32(pixels.tobytes())) not in verdicts:
            verdicts[key] = check.verdict(Thumbnail(pixels), ability)


def warn(messages: Iterable[str]) -> None:
    """One warning with all that are not empty. It points at the line that called relmodel."""
    if not (text := " ".join(filter(None, messages))):
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("relmodel.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, UnfamiliarPictureWarning, stacklevel=level)
