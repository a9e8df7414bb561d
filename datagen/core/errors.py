"""The exceptions that reach a user as a plain message."""

import difflib
from collections.abc import Iterable, Sequence

_MOST_LISTED = 24


class RelcError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class UnknownWord(RelcError):
    def __init__(self, word: str, advice: str) -> None:
        super().__init__(word, advice)
        self.word = word

    def __str__(self) -> str:
        return "Unknown word {!r}. {}".format(*self.args)


class UnfamiliarPictureWarning(UserWarning):
    """A model or a judge has read a picture that is unlike those it learned from."""


class RenderFailure(RuntimeError):
    """A render process crashed or stalled."""


class RankFailure(RuntimeError):
    """Another process of the same torchrun job is gone."""


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch has an exception of its own for CUDA's memory only."""
    signs = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known words close to a mistyped one, or else lists them if they are few."""
    options = sorted(set(known))
    close = difflib.get_close_matches(word, options, n=3, cutoff=0.6)
    if close:
        return f"Did you mean {' or '.join(map(repr, close))}?"
    if len(options) > _MOST_LISTED:
        return f"None of the {len(options):,} known ones is close to it."
    return f"Known: {', '.join(options) or 'nothing'}."


def first_few(names: Sequence[str], joint: str = "and", most: int = 8) -> str:
    """For a message: "'cup', 'dog' and 3 more"."""
    *others, last = [*map(repr, names[:most]), *([f"{len(names) - most:,} more"] if len(names) > most else [])]
    return f"{', '.join(others)} {joint} {last}" if others else last


def require(condition: object, message: str) -> None:
    if not condition:
        raise RelcError(message)


def require_choice(what: str, value: str, known: Iterable[str]) -> None:
    known = list(known)
    if value not in known:
        raise RelcError(f"Unknown {what} {value!r}. {suggest(value, known)}")


def require_range(what: str, value: float, low: float, high: float) -> None:
    require(low <= value <= high, f"{what} must be between {low:,} and {high:,}, not {value:,}.")
