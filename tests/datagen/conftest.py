import pytest

from support.commands import relc
from support.tiny_set import OPTIONS, checksums


@pytest.fixture(scope="session")
def unbroken(blender, tmp_path_factory):
    """The files that one local worker makes."""
    folder = tmp_path_factory.mktemp("unbroken")
    relc(*OPTIONS, "--workers", 1, "--out", folder)
    return checksums(folder)
