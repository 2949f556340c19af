"""Read from an ELF file the libraries that it links to, and the GPU architectures that it has code for."""

import mmap
import re
import struct
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from benchenv.catalog import Accel

_LIBRARIES: dict[Accel, tuple[str, ...]] = {
    "rocm": ("libamdhip64.", "librccl."),
    "cuda": ("libcudart.", "libcuda.", "libnccl."),
}
_FATBIN = struct.Struct("<IHHQ")
_FATBIN_MAGIC = 0xBA55ED50
_ENTRY = struct.Struct("<HHIQ12xI")
_PTX = 1


class Program(Struct, frozen=True):
    needed: tuple[str, ...] = ()
    #: GPU targets, such as `9.0`, `9.0+PTX` and `gfx942`. Empty if there are none, or they cannot be read.
    device_code: tuple[str, ...] = ()
    has_cuda_code: bool = False

    @property
    def accel(self) -> Accel:
        for accel, libraries in _LIBRARIES.items():
            if any(name.startswith(libraries) for name in self.needed):
                return accel
        return "cuda" if self.has_cuda_code else "none"


def read_program(path: Path, *, if_gpu: bool = False) -> Program:
    """Read a program's libraries and GPU code. A script or an unreadable file gives an empty `Program`.

    With `if_gpu`, so does a file that names no GPU library and has no GPU code.
    """
    try:
        status = path.stat()
        version = status.st_mtime_ns, status.st_size
        return Program() if if_gpu and not _may_use_gpu(path, version) else _read(path, version)
    except (OSError, ValueError):
        return Program()


@lru_cache(maxsize=1024)
def _may_use_gpu(path: Path, version: object) -> bool:
    """Whether the file names a GPU library or a fatbin section. This is quicker than importing the ELF reader."""
    signs = [*(name for names in _LIBRARIES.values() for name in names), ".nv_fatbin", ".hip_fatbin"]
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(sign.encode()) >= 0 for sign in signs)


@lru_cache(maxsize=1024)
def _read(path: Path, version: object) -> Program:
    from elftools.common.exceptions import ELFError
    from elftools.elf.dynamic import DynamicSection
    from elftools.elf.elffile import ELFFile

    try:
        with path.open("rb") as stream:
            elf = ELFFile(stream)
            dynamic, cuda, hip = map(elf.get_section_by_name, (".dynamic", ".nv_fatbin", ".hip_fatbin"))
            tags = dynamic.iter_tags("DT_NEEDED") if isinstance(dynamic, DynamicSection) else ()
            code = _cuda_targets(cuda.data()) if cuda else _hip_targets(hip.data()) if hip else []
            return Program(tuple(str(getattr(tag, "needed", "")) for tag in tags), tuple(code), cuda is not None)
    except (ELFError, OSError, struct.error):
        return Program()


def _cuda_targets(data: bytes) -> list[str]:
    """The CUDA architectures in a `.nv_fatbin` section, which holds one container for each source file."""
    containers: list[set[tuple[int, bool]]] = []
    at = 0
    while (at := data.find(_FATBIN_MAGIC.to_bytes(4, "little"), at)) >= 0:
        _, _, head, size = _FATBIN.unpack_from(data, at)
        at, end = at + max(head, _FATBIN.size), at + head + size
        containers.append(set())
        while at < end:
            kind, _, head, size, arch = _ENTRY.unpack_from(data, at)
            containers[-1].add((arch, kind == _PTX))
            at += max(head + size, 1)
    # nvcc's link step adds a container with no kernels and no PTX, for its default architecture.
    real = containers[1:] if len(containers) > 1 and not any(ptx for _, ptx in containers[0]) else containers
    found = set.union(*real) if real else set()
    return [f"{arch // 10}.{arch % 10}" + ("+PTX" if ptx else "") for arch, ptx in sorted(found)]


def _hip_targets(data: bytes) -> list[str]:
    """The gfx targets in a `.hip_fatbin` section, or none if the list would be incomplete.

    A compressed bundle hides its targets, and a generic target suits GPUs that it does not name.
    """
    targets = sorted(
        {name.decode() for name in re.findall(rb"amdgcn-amd-amdhsa--?(gfx[0-9a-f]+(?:[-\d]*generic)?)", data)}
    )
    return [] if data.startswith(b"CCOB") or any("generic" in name for name in targets) else targets
