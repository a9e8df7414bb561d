"""The rectangles of a picture that get renders of their own."""

import numpy as np

from datagen.render.cycles_engine import Region

_PATHS_PER_CALL = 1500  # What starting a render costs, in paths traced.


def cover(boxes: list[Region], border: int, size: tuple[int, int], samples: int) -> list[Region]:
    """Rectangles around the boxes, within a picture of (width, height), joined where one render is cheaper than two."""

    def cost(region: np.ndarray) -> int:
        return _PATHS_PER_CALL + samples * (region[2] - region[0]) * (region[3] - region[1])

    grown = np.array(boxes, int).reshape(-1, 4) + np.array([-1, -1, 1, 1]) * border
    waiting = [region for region in np.clip(grown, 0, size * 2) if (region[2:] > region[:2]).all()]
    done: list[np.ndarray] = []
    while waiting:
        region = waiting.pop()
        for index, other in enumerate(done):
            joined = np.concatenate([np.minimum(region, other)[:2], np.maximum(region, other)[2:]])
            if cost(joined) <= cost(region) + cost(other):
                waiting.append(joined)
                del done[index]
                break
        else:
            done.append(region)
    return [tuple(region.tolist()) for region in done]


def feathered(region: Region, border: int, size: tuple[int, int]) -> np.ndarray:
    """(height, width, 1): weights that rise to 1 across the region's border, except at the picture's own edge."""

    def ramp(start: int, end: int, side: int) -> np.ndarray:
        places = np.arange(start, end, dtype=np.float32)
        rising, falling = places - start + 1 if start else border, end - places if end < side else border
        return np.broadcast_to(np.minimum(np.minimum(rising, falling), border) / border, places.shape)

    x0, y0, x1, y1 = region
    return np.outer(ramp(y0, y1, size[1]), ramp(x0, x1, size[0]))[..., None]
