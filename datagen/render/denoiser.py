"""Blender's own Open Image Denoise, called directly.

Cycles can denoise only what one render traced, and sets the network up anew each time. This takes a picture merged
from several renders, and stays set up.
"""

import ctypes
import weakref
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

import bpy
import numpy as np

_CPU_DEVICE, _FLOAT3 = 1, 3
_QUALITIES = {"fast": 4, "balanced": 5, "high": 6}
_SIDE_UNIT = 16  # The network pads a picture to a multiple of this anyway.
_LEAST_PADDING = 2
_SIGNATURES = {
    "oidnNewDevice": (c_void_p, [c_int]),
    "oidnSetDeviceInt": (None, [c_void_p, c_char_p, c_int]),
    "oidnSetDeviceBool": (None, [c_void_p, c_char_p, c_bool]),
    "oidnCommitDevice": (None, [c_void_p]),
    "oidnGetDeviceError": (c_int, [c_void_p, ctypes.POINTER(c_char_p)]),
    "oidnReleaseDevice": (None, [c_void_p]),
    "oidnNewFilter": (c_void_p, [c_void_p, c_char_p]),
    "oidnSetSharedFilterImage": (None, [c_void_p, c_char_p, c_void_p, c_int, *[c_size_t] * 5]),
    "oidnSetFilterBool": (None, [c_void_p, c_char_p, c_bool]),
    "oidnSetFilterInt": (None, [c_void_p, c_char_p, c_int]),
    "oidnCommitFilter": (None, [c_void_p]),
    "oidnExecuteFilter": (None, [c_void_p]),
    "oidnReleaseFilter": (None, [c_void_p]),
}


def _load_library() -> ctypes.CDLL:
    package = Path(bpy.utils.resource_path("LOCAL")).parent
    found = [*package.glob("lib/libOpenImageDenoise.*"), *package.glob("OpenImageDenoise.dll")]
    library = ctypes.CDLL(str(found[0]))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class Denoiser:
    def __init__(self, quality: str) -> None:
        self._oidn = oidn = _load_library()
        self._device = oidn.oidnNewDevice(_CPU_DEVICE)
        oidn.oidnSetDeviceInt(self._device, b"numThreads", 1)
        oidn.oidnSetDeviceBool(self._device, b"setAffinity", False)
        oidn.oidnCommitDevice(self._device)
        self._filter = oidn.oidnNewFilter(self._device, b"RT")
        weakref.finalize(self, oidn.oidnReleaseDevice, self._device)
        weakref.finalize(self, oidn.oidnReleaseFilter, self._filter)
        oidn.oidnSetFilterBool(self._filter, b"hdr", False)  # Clipped light denoises more faithfully.
        oidn.oidnSetFilterInt(self._filter, b"quality", _QUALITIES[quality])
        oidn.oidnSetFilterInt(self._filter, b"maxMemoryMB", 256)

    def __call__(self, passes: np.ndarray) -> np.ndarray:
        """The light (height, width, 3), from what `input_passes` gives."""
        oidn, (height, width) = self._oidn, passes.shape[1:3]
        images = np.zeros((4, height, width, 3), np.float32)
        images[0], images[1:3] = passes[0].clip(0, 1), passes[1:]
        for name, image in zip((b"color", b"albedo", b"normal", b"output"), images, strict=True):
            oidn.oidnSetSharedFilterImage(self._filter, name, image.ctypes.data, _FLOAT3, width, height, 0, 0, 0)
        oidn.oidnCommitFilter(self._filter)
        oidn.oidnExecuteFilter(self._filter)
        message = c_char_p()
        if oidn.oidnGetDeviceError(self._device, ctypes.byref(message)):
            raise RuntimeError(f"Denoising failed: {(message.value or b'').decode()}")
        return images[3]

    def crop(self, passes: np.ndarray, noise_level: float) -> np.ndarray:
        """As a call, for a small part of a picture.

        The network leaves marks at the corners, and takes the level of noise from a wide neighbourhood. A mirror
        image around the part takes the marks, and noise on that keeps it from mistaking the part's own for detail.
        """
        height, width = passes.shape[1:3]
        rows, columns = (_LEAST_PADDING * 2 + -(side + _LEAST_PADDING * 2) % _SIDE_UNIT for side in (height, width))
        top, left = rows // 2, columns // 2
        inside = np.s_[top : top + height, left : left + width]
        padded = np.pad(passes, ((0, 0), (top, rows - top), (left, columns - left), (0, 0)), "reflect")
        noise = noise_level * np.random.default_rng(0).standard_normal((*padded.shape[1:3], 1), np.float32)
        noise[inside] = 0
        padded[0] *= 1 + noise
        return self(padded)[inside]


def input_passes(passes: dict[str, np.ndarray]) -> np.ndarray:
    """(3, height, width, 3): colour, albedo and normal."""
    return np.stack([passes[name] for name in ("Combined", "Denoising Albedo", "Denoising Normal")])
