"""Take checksums of an install's binaries, recipes, modules and libraries, to detect later changes."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from benchenv.base import process
from benchenv.base.errors import BenchenvError
from benchenv.base.files import file_sha256, is_program
from benchenv.base.ldd import parse_libraries
from benchenv.installs.modules import environment_after
from benchenv.record.lock import differences
from benchenv.record.model import Fingerprint, Install

# Where each package manager keeps the recipe in the prefix.
_ARCHIVED = ("easybuild/*.eb", ".spack/repos/**/package.py", ".spack/spec.json")
# The libraries beneath an MPI or a GPU runtime. The GPU driver's library is left out, because it differs between a
# build host and a node.
_BENEATH = ("open-pal", "open-rte", "pmix", "uct", "ucs", "ucc", "hcoll", "hsa-runtime64")


def take_fingerprint(
    prefix: Path, binaries: Iterable[Path], env: Mapping[str, str], linked: tuple[str, ...] | None = None
) -> Fingerprint:
    """Take the checksums of an install. `env` is the environment with the install loaded.

    `linked` names the binaries whose libraries are looked up with ldd. None means all.
    """
    present = [path for path in binaries if path.is_file()]
    asked = [str(path) for path in present if linked is None or path.name in linked]
    listing = process.capture(["ldd", *asked], env=env).stdout if asked else ""
    libraries = parse_libraries(listing, _BENEATH)
    loaded = zip(env.get("LOADEDMODULES", "").split(":"), env.get("_LMFILES_", "").split(":"), strict=False)
    modules = {name: Path(path) for name, path in loaded}
    recipes = [path for pattern in _ARCHIVED for path in sorted(prefix.glob(pattern)) if _is_own(path, prefix)]
    return Fingerprint(
        binaries={path.name: _digest(path) + ("" if is_program(path) else " not-executable") for path in present},
        recipes={path.name: _digest(path) for path in recipes},
        modules={name: _digest(path) for name, path in modules.items() if name},
        libraries={role: f"{Path(path).resolve()} {_digest(Path(path))}" for role, path in libraries.loaded.items()},
        linked=linked,
    )


def drifts(then: Fingerprint, now: Fingerprint) -> Iterator[str]:
    kinds = {"binary": "binaries", "recipe": "recipes", "module": "modules", "library": "libraries"}
    for kind, name in kinds.items():
        before, after = getattr(then, name), getattr(now, name)
        # Which modules get loaded depends on the shell, so compare only those in both fingerprints. A module that was
        # removed makes loading fail instead.
        common = before.keys() & after.keys() if kind == "module" else {*before, *after}
        yield from differences(kind, *({key: side[key] for key in common if key in side} for side in (before, after)))


def drifts_since_record(install: Install, env: Mapping[str, str], *, libraries: bool = True) -> list[str]:
    """Load a recorded install, and list how it differs from its recorded fingerprint, if it has one."""
    if (then := install.fingerprint) is None:
        return []
    try:
        loaded = environment_after(install.setup, env, install.name)
    except BenchenvError as error:
        return [error.cause]
    paths = (Path(folder, name) for folder in install.folders for name in then.binaries)
    now = take_fingerprint(Path(install.location), paths, loaded, then.linked)
    return list(drifts(then, now if libraries else replace(now, libraries=then.libraries)))


def _is_own(path: Path, prefix: Path) -> bool:
    """Whether an archived recipe belongs to the install, not to one of its dependencies.

    Spack archives the package.py of each dependency too, and names the prefix after the package.
    """
    return path.name != "package.py" or prefix.name.startswith(path.parent.name.replace("_", "-") + "-")


def _digest(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return "unreadable"
    return _cached(path, (status.st_ino, status.st_ctime_ns, status.st_size))


@lru_cache(maxsize=4096)
def _cached(path: Path, version: object) -> str:
    return file_sha256(path)
