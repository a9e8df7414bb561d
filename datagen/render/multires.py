"""A `Scene` to pixels, with the backdrop at a lower resolution than the objects."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from datagen.core.scene import Camera, Scene, SceneObject
from datagen.core.silhouettes import NEAREST
from datagen.render import cycles_engine
from datagen.render.colors import to_srgb
from datagen.render.cycles_engine import Region
from datagen.render.denoiser import input_passes
from datagen.render.regions import cover, feathered
from datagen.render.renderer import Picture, Renderer
from datagen.worlds.config import Multires
from datagen.worlds.recipe import Recipe

_MIN_BACKDROP_SIDE = 28  # Shadows need this many pixels, whatever the picture's size.
_BORDER_SHARE, _MIN_BORDER = 1 / 32, 4  # Around an object, for its edge and the sharp shadow at its foot.
# Cycles gives a path to one pixel only. A narrow filter and a blur add up to its usual filter, and share the paths.
_FILTER_WIDTH, _BLUR_SIGMA = 0.7, 0.46
_BACKDROP_FILTER_WIDTH = 1.0  # The enlargement blurs it further.
_BACKDROP_NOISE, _OBJECT_NOISE = 0.04, 0.2  # See `Denoiser.crop`.
_GUIDE_SIGMA = 0.4  # The denoiser keeps the noise that albedo and normal have along edges.


class MultiresRenderer(Renderer):
    """Traces and denoises a small picture of the floor with its shadows, and the objects' boxes at full resolution."""

    def __init__(self, recipe: Recipe, settings: Multires) -> None:
        super().__init__(recipe)
        cycles_engine.set_samples(max(settings.samples, settings.backdrop_samples))
        self._settings, self._size = settings, recipe.world.size
        width, height = self._size
        scale = max(settings.backdrop_scale, _MIN_BACKDROP_SIDE / min(self._size))
        self._backdrop_size = (round(width * scale), round(height * scale))
        self._border = max(_MIN_BORDER, round(_BORDER_SHARE * min(self._size)))

    def render(self, scene: Scene) -> Picture | None:
        self._stage.arrange(scene)
        samples, boxes = self._settings.samples, [self._box(thing, scene.camera) for thing in scene.objects]
        cycles_engine.set_film(self._size, _FILTER_WIDTH)
        regions = cover(boxes, self._border, self._size, samples)
        parts = {region: self._trace(range(samples), scene, region) for region in regions}
        mask = np.zeros(self._size[::-1], np.uint8)
        for (x0, y0, x1, y1), passes in parts.items():
            mask[y0:y1, x0:x1] = passes["IndexOB"][..., 0].round()
        if not self._shows_all(scene, mask):
            return None

        depth = self._trace(range(1), scene)["Depth"][..., 0] if self._recipe.output.depth else None
        light = self._backdrop(scene)
        for region, passes in parts.items():
            x0, y0, x1, y1 = region
            under = light[y0:y1, x0:x1]
            under += feathered(region, self._border, self._size) * (self._objects(input_passes(passes)) - under)
        return Picture(to_srgb(light), mask, depth)

    def _backdrop(self, scene: Scene) -> np.ndarray:
        """The light (height, width, 3) without the objects, whose colours would spread in the enlargement."""
        cycles_engine.set_film(self._backdrop_size, _BACKDROP_FILTER_WIDTH)
        with self._stage.objects_unseen():
            passes = self._trace(range(self._settings.backdrop_samples), scene)
        with self._timed("denoising"):
            channels = self._denoise.crop(input_passes(passes), _BACKDROP_NOISE).transpose(2, 0, 1)
        enlarged = (Image.fromarray(each).resize(self._size, Image.Resampling.BILINEAR) for each in channels)
        return np.dstack([np.asarray(each) for each in enlarged])

    def _objects(self, passes: np.ndarray) -> np.ndarray:
        passes[1:] = ndimage.gaussian_filter(passes[1:], _GUIDE_SIGMA, radius=1, axes=(1, 2))
        with self._timed("denoising"):
            light = self._denoise.crop(passes, _OBJECT_NOISE)
        return ndimage.gaussian_filter(light, _BLUR_SIGMA, radius=1, axes=(0, 1))

    def _box(self, thing: SceneObject, camera: Camera) -> Region:
        """Around the whole object. It may reach beyond the picture."""
        x, y, depths = camera.project(self._recipe.mesh(thing.design).hull_of(thing), self._size).T
        if depths.min() <= NEAREST:
            return (0, 0, *self._size)
        return math.floor(x.min()), math.floor(y.min()), math.ceil(x.max()), math.ceil(y.max())
