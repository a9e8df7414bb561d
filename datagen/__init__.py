"""Scenes with exact relation labels, and the data sets that hold them."""

from typing import TYPE_CHECKING

from datagen.core.errors import RelcError
from datagen.core.lazy import lazy_names

if TYPE_CHECKING:
    from datagen.benchmark import bench_datagen
    from datagen.builder import build
    from datagen.formats.convert import export_data, import_data
    from datagen.layouts.rendering import render_layout, render_layouts
    from datagen.scene_renderer import SceneRenderer
    from datagen.store.dataset import open_dataset as open
    from datagen.store.inspection import show
    from datagen.verification import verify

__all__ = [
    "RelcError",
    "SceneRenderer",
    "bench_datagen",
    "build",
    "export_data",
    "import_data",
    "open",
    "render_layout",
    "render_layouts",
    "show",
    "verify",
]
__getattr__ = lazy_names(
    __name__,
    {
        "SceneRenderer": "scene_renderer:SceneRenderer",
        "bench_datagen": "benchmark:bench_datagen",
        "build": "builder:build",
        "export_data": "formats.convert:export_data",
        "import_data": "formats.convert:import_data",
        "open": "store.dataset:open_dataset",
        "render_layout": "layouts.rendering:render_layout",
        "render_layouts": "layouts.rendering:render_layouts",
        "show": "store.inspection:show",
        "verify": "verification:verify",
    },
)
