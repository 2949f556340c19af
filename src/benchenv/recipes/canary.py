"""The canary's sources as a release archive."""

import io
import tarfile
from functools import cache
from pathlib import Path

_SOURCES = Path(__file__).parent.parent / "canary"
_FILES = ("Makefile", "canary.c", "device.cu", "device.h")


@cache
def canary_archive(top_folder: str) -> bytes:
    """A tar archive of the canary's sources, with the same bytes on every machine.

    It is not compressed, because gzip's output depends on the zlib in use.
    """
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in _FILES:
            data = (_SOURCES / name).read_bytes()
            member = tarfile.TarInfo(f"{top_folder}/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()
