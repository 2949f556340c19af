"""Find the MPI, GPU and network libraries in the output of `ldd`."""

import re
from collections.abc import Iterable

from msgspec import Struct

_ROLES = {
    "mpi": r"libmpi(ch)?(_(cray|gnu|nvidia|amd|intel)\w*)?\.so",
    "nccl": r"libnccl\.so",
    "rccl": r"librccl\.so",
    "cuda": r"libcudart\.so",
    "hip": r"libamdhip64\.so",
    "ucx": r"libucp\.so",
    "libfabric": r"libfabric\.so",
}


class Libraries(Struct, frozen=True):
    #: The path of each such library, by its role, such as `mpi` or `nccl`.
    loaded: dict[str, str] = {}
    missing: tuple[str, ...] = ()


def parse_libraries(text: str, more: Iterable[str] = ()) -> Libraries:
    """Parse the output of `ldd`. `more` names further libraries to look for, without `lib` and `.so`."""
    pairs = re.findall(r"(?m)^\s*(\S+) => (not found|.+?)(?: \(0x\w+\))?\s*$", text)
    preloaded = [(name, folder + name) for folder, name in re.findall(r"(?m)^\s*(\.*/[^>\n]*/)(\S+) \(0x", text)]
    found = [*preloaded, *((name, path) for name, path in pairs if path != "not found")]
    roles = _ROLES | {name: rf"lib{name}\.so" for name in more}
    firsts = list(dict.fromkeys(found))
    matchers = {role: re.compile(pattern).match for role, pattern in roles.items()}
    loaded = {role: path for role, match in matchers.items() for name, path in reversed(firsts) if match(name)}
    return Libraries(loaded, tuple(dict.fromkeys(name for name, path in pairs if path == "not found")))
