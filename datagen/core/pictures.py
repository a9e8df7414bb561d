"""Pictures as uint8 arrays: reading, encoding and laying out."""

import importlib.util
import io
import math
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from datagen.core.errors import RelcError, require
from datagen.core.files import write_bytes

MAX_PIXELS = 80_000_000
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".heic", ".heif", ".avif", ".bmp", ".gif", ".tif", ".tiff")
_HEIF_START = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", re.DOTALL)
_FRAME_MILLISECONDS = 120
_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)


def read_picture(source: Path | bytes) -> np.ndarray:
    """The pixels of a file or of its bytes, upright and on white: (height, width, 3) uint8."""
    name = "The picture" if isinstance(source, bytes) else source
    if isinstance(source, Path):
        require(not source.is_dir(), f"{name} is a folder, and one picture is needed.")
        require(source.is_file(), f"{name} does not exist.")
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        if _HEIF_START.match(file.read(12)):
            _register_heif(name)
        try:
            with Image.open(file) as stored:
                require(stored.width * stored.height <= MAX_PIXELS, f"{name} has more than {MAX_PIXELS:,} pixels.")
                return as_seen(stored)
        except RelcError:
            raise
        except _UNREADABLE as error:
            remedy = "Give a whole PNG, JPEG, WebP or HEIC file."
            raise RelcError(f"{name} is not an image that can be read. {remedy}") from error


def _register_heif(name: str | Path) -> None:
    remedy = "Run 'pip install pillow-heif', or convert it to JPEG or PNG."
    require(importlib.util.find_spec("pillow_heif"), f"{name} is HEIC, which needs pillow-heif. {remedy}")
    import pillow_heif  # Only here, since machines that just train may lack it.

    pillow_heif.register_heif_opener()


def portable(content: bytes) -> bytes:
    """A picture's file as plain Pillow reads it: HEIC becomes JPEG of quality 95, and all else stays as it is."""
    if not _HEIF_START.match(content):
        return content
    Image.fromarray(read_picture(content)).save(buffer := io.BytesIO(), "jpeg", quality=95, subsampling=0)
    return buffer.getvalue()


def suffix_of(content: bytes) -> str:
    """The usual suffix for a picture's file, such as ".png"."""
    with Image.open(io.BytesIO(content)) as picture:
        return ".jpg" if picture.format in ("JPEG", "MPO") else f".{str(picture.format).lower()}"


def as_seen(stored: Image.Image) -> np.ndarray:
    """(height, width, 3) uint8, turned as its EXIF tag says, with white behind what is transparent."""
    picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith("I"):  # Pillow clips 16-bit gray instead of scaling it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return np.array(picture.convert("RGB"))


def decode(content: bytes) -> np.ndarray:
    """The stored values of a mask or a depth map."""
    return np.array(Image.open(io.BytesIO(content)))


def encode(pixels: np.ndarray, image_format: str = "png") -> bytes:
    options: dict[str, dict] = {
        "png": {"compress_level": 3},
        "webp": {"quality": 95, "method": 2},
        "tiff": {"compression": "tiff_adobe_deflate"},
    }
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, image_format, **options.get(image_format, {}))
    return buffer.getvalue()


def picture_format(path: Path) -> str:
    formats = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}
    require(path.suffix.lower() in formats, f"Cannot write a picture to {path}. End its name in .png, .jpg or .webp.")
    return formats[path.suffix.lower()]


def write_picture(path: Path, pixels: np.ndarray) -> None:
    write_bytes(path, encode(pixels, picture_format(path)))


def write_film(path: Path, frames: Sequence[np.ndarray]) -> None:
    """A looping GIF that rests on its last frame."""
    first, *later = (Image.fromarray(frame).quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2) for frame in frames)
    milliseconds = [*[_FRAME_MILLISECONDS] * len(later), 15 * _FRAME_MILLISECONDS]
    first.save(content := io.BytesIO(), "gif", save_all=True, append_images=later, duration=milliseconds, loop=0)
    write_bytes(path, content.getvalue())


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Returns the picture at (width, height). It is stretched, never cropped, so that no object is lost."""
    return np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


def tile(pictures: Sequence[np.ndarray] | np.ndarray, columns: int | None = None, gap: int = 2) -> np.ndarray:
    """Returns one picture with all of them in a grid, on white."""
    columns = min(len(pictures), columns or math.ceil(math.sqrt(len(pictures))))
    height, width = (max(picture.shape[axis] for picture in pictures) + gap for axis in (0, 1))
    sheet = np.full((math.ceil(len(pictures) / columns) * height - gap, columns * width - gap, 3), 255, np.uint8)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet


def captioned(pixels: np.ndarray, text: str, lines: int = 3) -> np.ndarray:
    """The picture with `text` below it."""
    height, width = pixels.shape[:2]
    cell = Image.new("RGB", (width, height + 14 * lines + 2), "white")
    cell.paste(Image.fromarray(pixels))
    wrapped = textwrap.fill(text, max(8, width * 3 // 16), max_lines=lines)
    ImageDraw.Draw(cell).text((2, height + 2), wrapped, "black", ImageFont.load_default(11), spacing=1)
    return np.array(cell)


def mask_extent(shown: np.ndarray) -> tuple[tuple[int, int, int, int] | None, int]:
    """The box (x0, y0, x1, y1, ends exclusive) and the pixel count of a boolean mask."""
    rows, columns = np.nonzero(shown)
    if not len(rows):
        return None, 0
    return (int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1), len(rows)
