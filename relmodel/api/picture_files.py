"""The pictures that a command reads, and those that it draws of them."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.outputs import write_output
from datagen.core.pictures import PICTURE_SUFFIXES, encode, picture_format, read_picture
from datagen.core.progress import Progress

_log = logging.getLogger("relc")


class Pictures:
    """One picture, or those in a folder by the order of their names. Making it checks what can be checked at once."""

    def __init__(self, source: str | Path) -> None:
        self.source = Path(source)
        self.is_folder = self.source.is_dir()
        if self.is_folder:
            shown = (path for path in sorted(self.source.iterdir()) if not path.name.startswith("."))
            self._paths = [path for path in shown if path.suffix.lower() in PICTURE_SUFFIXES and not path.is_dir()]
            require(self._paths, f"{source} holds no picture. Folders inside it are not searched.")
        else:
            self._pixels = read_picture(self.source)

    def read(self, progress: Progress) -> Iterator[tuple[Path, np.ndarray]]:
        """A file in a folder that cannot be read is left out, with a warning."""
        if not self.is_folder:
            yield self.source, self._pixels
            return
        any_read = False
        for index, path in enumerate(self._paths):
            progress(index, len(self._paths))
            try:
                pixels = read_picture(path)
            except RelcError as error:
                _log.warning("%s It is left out.", error)
                continue
            any_read = True
            yield path, pixels
        require(any_read, f"None of the pictures in {self.source} can be read.")

    def require_drawable(self, option: str, out: str | Path | None) -> None:
        """That `out`, if given, can take the drawings: it is a file for one picture, and a folder for a folder."""
        if out and self.is_folder:
            is_folder = Path(out).is_dir() or not (Path(out).exists() or Path(out).suffix.lower() in PICTURE_SUFFIXES)
            require(is_folder, f"{self.source} is a folder, so {option} has to name a folder too.")
            _require_other(option, Path(out), self.source)
        elif out:
            require_other_picture(option, Path(out), self.source)

    def save_drawing(self, out: str | Path, of: Path, drawing: np.ndarray) -> None:
        path = Path(out)
        if self.is_folder:  # a.jpg and a.png may both be there.
            path /= of.name if of.suffix == ".png" else f"{of.name}.png"
        save_picture(path, drawing)


def require_picture_path(path: Path) -> None:
    picture_format(path)
    require(not path.is_dir(), f"{path} is a folder. Give the name of a file.")


def require_other_picture(option: str, out: Path, image: Path) -> None:
    """That `out` can hold a picture, and is not the input."""
    require_picture_path(out)
    _require_other(option, out, image)


def _require_other(option: str, out: Path, source: Path) -> None:
    require(out.resolve() != source.resolve(), f"{option} would overwrite {source} itself. Choose another name.")


def save_picture(path: Path, pixels: np.ndarray) -> None:
    """To a path that the user named. A file there that relc did not write is moved aside."""
    write_output(path, encode(pixels, picture_format(path)))
