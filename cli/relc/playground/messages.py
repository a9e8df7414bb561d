"""The library's errors and warnings in the page's terms. The library words them for the command line."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from relc.output import warnings_as_notes

_REWORDINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"Use --run (\S+(?: or \S+)*)\.": r"Choose \1 as the model.",
    r"use --run (\S+)\.": r"choose \1 as the model.",
    r"No shipped run can parse pictures of (\S+)\.": r"For pictures of \1, choose pretrained:\1 as the model.",
    r"No shipped run can": "No shipped model can",
    r"^--pin: (.)": lambda found: found[1].upper(),
    r" x runs right and y down\.": "",
    r"^--(remove|change)\b": lambda found: found[1].capitalize(),
    r"Cannot read --change": "Cannot read the change",
    r"Repeat --(remove|change) for each": "Put a semicolon between objects",
    r"do --remove or --change": "remove or change them",
    r"Use a run of the grounded model": "Choose a grounded model",
    r"use a run of --model grounded": "choose a grounded model",
    r", or train on scenes with more \(.*?\)": "",
    r"^--seed\b": "The seed",
    r", in 1 of 1 scenes: 0\.": ".",
}
_FLAG = re.compile(r"(?<![\w'\"-])--(?=[a-z])")


def reworded(message: str) -> str:
    """Of what has no rewording, a remedy that needs a flag is left out, and a cause keeps the flag's bare word."""
    for pattern, replacement in _REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    cause, *rest = re.split(r"(?<=[.?]) (?=[A-Z])", message)
    return " ".join([_FLAG.sub("", cause), *(sentence for sentence in rest if not _FLAG.search(sentence))])


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(reworded(record.getMessage()))


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """The list fills with the library's warnings, in place of the terminal. Only one thread may be in this."""
    log, collector = logging.getLogger("relc"), _Collector()
    others, log.handlers = log.handlers, [collector]
    try:
        with warnings_as_notes():
            yield collector.messages
    finally:
        log.handlers = others
