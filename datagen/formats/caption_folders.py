"""Where caption lists and their pictures lie, in the layouts of the common tools."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from datagen.core.errors import RelcError, require
from datagen.core.files import is_file
from datagen.core.pictures import PICTURE_SUFFIXES
from datagen.formats.caption_files import SUFFIXES, Line, read_lines, read_text
from datagen.formats.importing import split_named_in
from datagen.store.shards import checksum

VOCABULARY_NAME = "vocabulary.json"
_SIDECAR_SUFFIXES = (".txt", ".TXT", ".caption")
# The first pattern that matches in a folder gives its lists. A text beside each picture ranks before _OTHER_LISTS.
_LISTS = (
    r"[^/]+\.(csv|tsv|jsonl|ndjson)",
    r"(.+/)?metadata\.(csv|jsonl|parquet)",
    r"(annotations/)?captions[^/]*\.json",
)
_OTHER_LISTS = (r"([^/]+/)?[^/]*((captions?|token)\.txt|\.token)", r"[^/]+\.json", r"[^/]+\.(txt|parquet)")
_PICTURE_FOLDERS = (
    *("images", "Images", "imgs", "pictures", "photos", "train2014", "val2014"),
    *("Flicker8k_Dataset", "Flickr8k_Dataset", "flickr30k_images", "flickr30k-images"),
)


class Listing(NamedTuple):
    """The captions of one list."""

    lines: Sequence[Line]
    folder: Path  # That its paths start from.
    picture_folders: Sequence[Path]  # To look in, in order.
    checksums: dict[str, str]
    prefix: str = ""  # Its folder within the source, which keeps equal file names apart.


def find_listings(source: Path, images: Path | None) -> list[Listing]:
    """Reads the list `source`, or the lists in that folder. `images` is a further folder of pictures."""
    require(images is None or images.is_dir(), f"--images {images} is not a folder.")
    remedy = f"Give a file that ends in {', '.join(SUFFIXES)}, or a folder with a .txt file beside each picture."
    if not source.is_dir():
        require(source.suffix.lower() in SUFFIXES, f"{source} is no list of descriptions. {remedy}")
        return [_listing(source, source.parent, images)]
    names = _matching([path.name for path in sorted(source.glob("[!.]*")) if path.is_file()], _LISTS[:1])
    if not names:
        files = list(_walk(source))
        names = _matching(files, _LISTS)
        if not names and (sidecars := _sidecars(source, files)):
            return [sidecars]
        names = names or _matching(files, _OTHER_LISTS)
    require(names, f"{source} holds no list of descriptions. {remedy}")
    if len(names) == 1:
        return [_listing(source / names[0], source, images)]
    splits = [split_named_in(name) for name in names]
    are_parts = all(PurePosixPath(name).stem == "metadata" for name in names) or (
        all(splits) and len(set(splits)) == len(splits)
    )
    require(are_parts, f"{source} holds {' and '.join(names[:3])}. Give the file to read.")
    return [_listing(source / name, source, images, split) for name, split in zip(names, splits, strict=True)]


def _walk(folder: Path) -> Iterator[str]:
    """The relative paths of all files below a folder that are not hidden, nor in a backup that relc made."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "relc-backup-")))
        within = Path(parent).relative_to(folder)
        yield from ((within / name).as_posix() for name in sorted(files) if not name.startswith("."))


def _matching(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    found = (
        [name for name in names if re.fullmatch(each, name.lower()) and name != VOCABULARY_NAME] for each in patterns
    )
    return next(filter(None, found), [])


def _listing(file: Path, source: Path, images: Path | None, split: str | None = None) -> Listing:
    folder, name = file.parent, file.relative_to(source)
    lines = read_lines(file)
    if file.stem == "metadata":  # In a Hugging Face image folder, a picture's folder names its split.
        lines = [line._replace(split=line.split or _split_of_folder(name.parent / line.image)) for line in lines]
    elif split:
        lines = [line._replace(split=line.split or split) for line in lines]
    # COCO's annotations/captions_val2017.json describes val2017/, and Flickr8k_text/ lies beside the pictures too.
    is_beside_pictures = folder.resolve().name.lower() in ("annotations", "flickr8k_text")
    roots = [folder, folder.resolve().parent] if is_beside_pictures else [folder]
    part = file.stem.rpartition("_")[2]
    folders = [images, images / part] if images else []
    folders += [folder / "images", folder]
    folders += [root / below for root in roots for below in (part, f"images/{part}", *_PICTURE_FOLDERS, "")]
    prefix = "" if is_beside_pictures or folder == source else f"{name.parent.as_posix()}/"
    found = [each for each in dict.fromkeys(folders) if each.is_dir()]
    return Listing(lines, folder, found, {name.as_posix(): checksum(file)}, prefix)


def _split_of_folder(picture: Path) -> str:
    return split_named_in(picture.parent.as_posix()) or ""


def _sidecars(source: Path, files: Sequence[str]) -> Listing | None:
    """a.txt, or a.jpg.txt, holds the captions of a.jpg, one to a line."""
    present, lines, digest = set(files), [], hashlib.sha256()
    for name in files:
        picture = PurePosixPath(name)
        if picture.suffix.lower() in PICTURE_SUFFIXES:
            texts = (f"{stem}{suffix}" for stem in (picture.with_suffix(""), name) for suffix in _SIDECAR_SUFFIXES)
            text = next(filter(present.__contains__, texts), None)
            captions = [" ".join(line.split()) for line in read_text(source / text).splitlines()] if text else []
            for caption in list(filter(None, captions)) or [""]:
                lines.append(Line(str(source / (text or name)), name, caption, _split_of_folder(Path(name))))
                digest.update(os.fsencode(f"{name}\n{caption}\n"))
    if not any(line.description for line in lines):
        return None
    return Listing(lines, source, [source], {"*.txt": digest.hexdigest()})


def find_picture(line: Line, listing: Listing, images: Path | None) -> tuple[str, Path]:
    """The name under which a line's picture is stored, and its path, where there may be no file."""
    name = line.image.replace("\\", "/").removeprefix("./")
    folders = listing.picture_folders
    if PureWindowsPath(name).anchor or ".." in PurePosixPath(name).parts:
        folder, name = _within_allowed_folder(name, line, listing.folder, images)
        folders = [folder]
    # Files from a Mac may spell an accent in another way than the list.
    spellings = list(dict.fromkeys((name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))))
    if not name.lower().endswith(PICTURE_SUFFIXES):
        spellings += [name + suffix for suffix in PICTURE_SUFFIXES]
    paths = (folder / spelling for folder in folders for spelling in spellings)
    return listing.prefix + name, next(filter(is_file, paths), folders[0] / name)


def _within_allowed_folder(name: str, line: Line, folder: Path, images: Path | None) -> tuple[Path, str]:
    """A list may lead only into its own folder, or into the one that the user names."""
    is_for_this_system = Path(name).is_absolute() or not PureWindowsPath(name).anchor
    if is_for_this_system and "\0" not in name:
        # As it is written, and then with links followed.
        for allowed in filter(None, (folder, images)):
            written = Path(os.path.abspath(folder / name)), os.path.abspath(allowed)  # noqa: PTH100
            for path, base in (written, (Path(os.path.realpath(folder / name)), os.path.realpath(allowed))):
                if path.is_relative_to(base):
                    return allowed, path.relative_to(base).as_posix()
    if images:  # The list was written on another machine, where the folder had the same name.
        _, found, below = name.rpartition(f"/{images.resolve().name}/")
        if found and ".." not in PurePosixPath(below).parts and not PureWindowsPath(below).anchor:
            return images, below
    raise RelcError(
        f"{line.place}: give the path of {name[:200]!r} within {(images or folder).resolve()}, "
        "or name the folder of the pictures with --images."
    )
