"""Out-of-distribution (OOD) detection from a few image statistics. It uses no network, so it outlives retraining.

A data set is summed up by the range of each statistic over its pictures, and by the colours that they show. The
statistics describe the backdrop and the kind of detail, and change little with the number of objects.
"""

import io
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageFilter

from datagen.core.errors import require

_SIDE = 64  # Of the thumbnail that is measured.
_BORDER = 6  # In its pixels.
_LUMA_AND_CHROMA = np.array([[0.299, 1, 0.5], [0.587, -1, 0.5], [0.114, 0, -1]], np.float32)
_SOFT_STEP, _EDGE_STEP = 2, 16  # Across two pixels, out of 255.
_COLOR_STEP = 16  # The side of a palette's cell, out of 255.
_CELLS = (256 // _COLOR_STEP) ** 3
_OUTLIERS = 0.01  # The share of a data set that may lie beyond each end of a range.
_ANY = np.inf

# How far each may lie below and above its range. Copies and painted pictures are smoother than renders, and a scene
# may be fuller than any in training, so most are limited on one side only.
_TOLERANCES = {
    **{
        f"{part}_{channel}": (tolerance, tolerance)
        for part in ("top", "sides", "bottom")
        for channel, tolerance in (("luma", 18), ("red", 7), ("yellow", 7))
    },
    "roughness": (_ANY, 0.6),
    "border_roughness": (_ANY, 0.6),
    "contrast": (0.8, _ANY),
    "detail": (_ANY, 0.06),
    "dark_detail": (_ANY, 0.005),
    "shading": (0.7, _ANY),
    "new_colors": (_ANY, 0.12),
}
_FINE = ("detail", "dark_detail", "shading")  # A picture that is smaller than the thumbnail says nothing of these.


@dataclass(frozen=True, kw_only=True)
class PictureStatistics:
    """What the pictures of one data set are like."""

    world: str
    look: str | None  # None for imported data.
    pictures: int  # How many were measured.
    ranges: dict[str, tuple[float, float]]
    palette: str  # A bit for each cell of the RGB cube that they reach, in hexadecimal.

    def __post_init__(self) -> None:
        is_sound = self.pictures > 0 and self.ranges.keys() <= _TOLERANCES.keys()
        require(
            is_sound and re.fullmatch("[0-9a-f]*", self.palette) and len(self.palette) == _CELLS // 4, "It is damaged."
        )

    @classmethod
    def fit(cls, pictures: Iterable[np.ndarray], world: str, look: str | None) -> "PictureStatistics":
        """Some are measured as sharper or compressed copies, so that other sizes and JPEG files are familiar too."""
        changes = itertools.cycle((_sharpened, _compressed, _sharpened, _unchanged))
        thumbnails = [Thumbnail(change(pixels)) for pixels, change in zip(pictures, changes, strict=False)]
        counts = np.sum([np.bincount(each.cells, minlength=_CELLS) > 0 for each in thumbnails], 0)
        # Leave-one-out: to each picture, the colours that no other has are new.
        rows = [each.measures | {"new_colors": each.new_colors(counts > 1)} for each in thumbnails]
        names = [name for name in _TOLERANCES if name not in _FINE or thumbnails[0].has_detail]
        ends = {name: np.quantile([row[name] for row in rows], [_OUTLIERS, 1 - _OUTLIERS]) for name in names}
        return cls(
            world=world,
            look=look,
            pictures=len(rows),
            ranges={name: (round(float(low), 3), round(float(high), 3)) for name, (low, high) in ends.items()},
            palette=np.packbits(counts > 0).tobytes().hex(),
        )

    def covers(self, picture: "Thumbnail") -> bool:
        return self.distance(picture) <= 1

    def distance(self, picture: "Thumbnail") -> float:
        """The norm of how far each statistic lies outside its range, in tolerances."""
        return float(np.linalg.norm(list(self.excesses(picture).values())))

    def excesses(self, picture: "Thumbnail") -> dict[str, float]:
        measures, excesses = picture.measures | {"new_colors": picture.new_colors(self._known_cells)}, {}
        for name, (low, high) in self.ranges.items():
            (below, above), value = _TOLERANCES[name], measures[name]
            margin = (0.15 + 5 / self.pictures) * (high - low)  # The range of few pictures is too short.
            excesses[name] = max(0, (low - value) / (below + margin), (value - high) / (above + margin))
        return excesses

    @cached_property
    def _known_cells(self) -> np.ndarray:
        return np.unpackbits(np.frombuffer(bytes.fromhex(self.palette), np.uint8)).astype(bool)


class Thumbnail:
    """A picture's statistics. It is stretched to a square first, as for the networks."""

    def __init__(self, pixels: np.ndarray) -> None:
        picture = Image.fromarray(pixels)
        self.has_detail = min(picture.size) >= _SIDE
        # By way of twice the size, so that edges come out about as sharp from a picture of any size.
        small = np.asarray(picture.resize((2 * _SIDE,) * 2, Image.Resampling.BICUBIC, reducing_gap=3).reduce(2))
        self._samples = np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.NEAREST))
        rgb = small.astype(np.float32)
        colors = rgb @ _LUMA_AND_CHROMA
        luma, levels = colors[..., 0], 256 // _COLOR_STEP
        self.cells = (small // _COLOR_STEP).reshape(-1, 3) @ np.array([levels**2, levels, 1])
        self._steps, color_steps = _gradient(luma), _gradient(rgb).max(-1)
        edges = color_steps > _EDGE_STEP
        self._edge_count, edge_strength = int(edges.sum()), _beyond(color_steps, 8) + 1000
        is_shaded = (self._steps > _SOFT_STEP) & ~_dilated(edges)
        strips = {"top": colors[:_BORDER], "bottom": colors[-_BORDER:], "sides": _sides(colors)}
        border = np.concatenate([_sides(self._steps).ravel(), _sides(self._steps.T).ravel()])
        valleys = -_dilated(-_dilated(luma)) - luma  # The morphological black top-hat: thin dark lines and spots.
        self.measures: dict[str, float] = {
            **{
                f"{part}_{channel}": median
                for part, strip in strips.items()
                for channel, median in zip(("luma", "red", "yellow"), np.median(strip, (0, 1)).tolist(), strict=True)
            },
            "roughness": np.log(2 + _quantile(self._steps, 0.35)),
            "border_roughness": np.log(2 + _quantile(border, 0.65)),
            "contrast": np.log(2 + _quantile(color_steps, 0.998)),
            "detail": _beyond(np.abs(_laplacian(luma)), 8) / edge_strength,
            "dark_detail": _beyond(valleys, 10) / edge_strength,
            "shading": np.log((is_shaded.sum() + 2) / (self._edge_count + 20)),
        }

    def new_colors(self, known_cells: np.ndarray) -> float:
        """The pixels of other colours, for each pixel on an edge. That makes it the same for few objects and many."""
        return float((~known_cells[self.cells]).sum() / (self._edge_count + 20))

    @property
    def is_photograph(self) -> bool:
        """A guess. Blanks, drawings and text have few exact colours, and noise changes as fast everywhere."""
        _, counts = np.unique(self._samples @ np.array([2**16, 2**8, 1]), return_counts=True)
        is_flat = np.sort(counts)[-3:].sum() > 0.7 * counts.sum()
        return not is_flat and _quantile(self._steps, 0.98) > 4.5 * _quantile(self._steps, 0.3) + 16


def _gradient(values: np.ndarray) -> np.ndarray:
    """The magnitude of the central differences, without the outermost pixels."""
    return np.hypot(values[1:-1, 2:] - values[1:-1, :-2], values[2:, 1:-1] - values[:-2, 1:-1])


def _laplacian(values: np.ndarray) -> np.ndarray:
    return values[:-2, 1:-1] + values[2:, 1:-1] + values[1:-1, :-2] + values[1:-1, 2:] - 4 * values[1:-1, 1:-1]


def _dilated(values: np.ndarray) -> np.ndarray:
    """The maximum over 3 x 3 pixels."""
    padded = np.pad(values, 1, "edge")
    rows = np.maximum.reduce([padded[:-2], padded[1:-1], padded[2:]])
    return np.maximum.reduce([rows[:, :-2], rows[:, 1:-1], rows[:, 2:]])


def _sides(values: np.ndarray) -> np.ndarray:
    """Left and right together, so that a mirror image measures the same."""
    return np.concatenate([values[:, :_BORDER], values[:, -_BORDER:]], 1)


def _quantile(values: np.ndarray, share: float) -> float:
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def _beyond(values: np.ndarray, threshold: float) -> float:
    return float(np.maximum(values - threshold, 0).sum())


def _unchanged(pixels: np.ndarray) -> np.ndarray:
    return pixels


def _compressed(pixels: np.ndarray) -> np.ndarray:
    Image.fromarray(pixels).save(content := io.BytesIO(), "jpeg", quality=60)
    return np.asarray(Image.open(content))


def _sharpened(pixels: np.ndarray) -> np.ndarray:
    """A small picture gets the edges that a larger one of its scene would have in a thumbnail."""
    lack = np.clip(2 * _SIDE / np.sqrt(pixels[..., 0].size) - 1, 0, 1)
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.UnsharpMask(0.7, round(150 * lack), 0)))
