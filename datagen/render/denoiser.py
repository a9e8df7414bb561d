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
    def __init__(self, size: tuple[int, int], quality: str) -> None:
        self._oidn = oidn = _load_library()
        self._device = oidn.oidnNewDevice(_CPU_DEVICE)
        oidn.oidnSetDeviceInt(self._device, b"numThreads", 1)
        oidn.oidnSetDeviceBool(self._device, b"setAffinity", False)
        oidn.oidnCommitDevice(self._device)
        self._filter = oidn.oidnNewFilter(self._device, b"RT")
        weakref.finalize(self, oidn.oidnReleaseDevice, self._device)
        weakref.finalize(self, oidn.oidnReleaseFilter, self._filter)

        self._images = np.zeros((4, size[1], size[0], 3), np.float32)
        for name, image in zip((b"color", b"albedo", b"normal", b"output"), self._images, strict=True):
            oidn.oidnSetSharedFilterImage(self._filter, name, image.ctypes.data, _FLOAT3, *size, 0, 0, 0)
        oidn.oidnSetFilterBool(self._filter, b"hdr", False)  # Clipped light denoises more faithfully.
        oidn.oidnSetFilterInt(self._filter, b"quality", _QUALITIES[quality])
        oidn.oidnSetFilterInt(self._filter, b"maxMemoryMB", 256)
        oidn.oidnCommitFilter(self._filter)

    def __call__(self, color: np.ndarray, albedo: np.ndarray, normal: np.ndarray) -> np.ndarray:
        self._images[:3] = color.clip(0, 1), albedo, normal
        self._oidn.oidnExecuteFilter(self._filter)
        message = c_char_p()
        if self._oidn.oidnGetDeviceError(self._device, ctypes.byref(message)):
            raise RuntimeError(f"Denoising failed: {(message.value or b'').decode()}")
        return self._images[3].copy()
