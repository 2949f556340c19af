"""`benchenv.lock`: all that each cell is built from, with no path of the machine that wrote it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from benchenv.base.errors import InputError
from benchenv.base.files import write_atomically
from benchenv.record.versioned import load_versioned

LOCK_FILE = "benchenv.lock"
LOCK_FORMAT = 1
_MAX_BYTES = 2**28


class Resolved(Struct, frozen=True):
    #: Each easyconfig with its checksum, or each of Spack's nodes with its version, variants and recipe hash.
    dependencies: dict[str, str]
    tools: dict[str, str]
    #: The GPU architectures that the build gets, whether or not the matrix names them.
    gpu_archs: tuple[str, ...]
    #: What else shapes the binaries: EasyBuild's settings, or the host's compiler and libraries.
    settings: dict[str, str] = {}


class LockedCell(Struct, frozen=True, omit_defaults=True):
    suite: str
    version: str
    toolchain: str
    accel: str
    manager: Literal["easybuild", "spack"]
    #: The GPU architectures that the matrix names.
    asked_archs: tuple[str, ...]
    recipe_sha256: str
    #: Checksums, by the name of the archive or patch.
    sources: dict[str, str]
    resolved: Resolved
    style: Literal["minimal", "hardened"] = "hardened"


class Lock(Struct, frozen=True):
    lock_format: int
    cells: dict[str, LockedCell]


def save_lock(lock: Lock, path: Path) -> None:
    write_atomically(
        path, msgspec.json.format(msgspec.json.encode(lock, order="deterministic"), indent=2) + b"\n", durable=True
    )


def load_lock(path: Path) -> Lock:
    if not path.exists():
        raise InputError("there is no such lock", place=str(path), fix="Write it with `benchenv lock`.")
    return load_versioned(path, Lock, "lock", "lock_format", LOCK_FORMAT, _MAX_BYTES)


def lock_differences(locked: LockedCell, now: LockedCell) -> Iterator[str]:
    if locked.recipe_sha256 != now.recipe_sha256:
        yield "the recipe has changed" + (
            f": it was locked with --style {locked.style}" if locked.style != now.style else ""
        )
    if locked.resolved.gpu_archs != now.resolved.gpu_archs:
        were, are = (", ".join(each.resolved.gpu_archs) for each in (locked, now))
        yield f"the GPU architectures were {were} and are {are}"
    yield from differences("source", locked.sources, now.sources)
    for kind, name in (("dependency", "dependencies"), ("tool", "tools"), ("setting", "settings")):
        yield from differences(kind, getattr(locked.resolved, name), getattr(now.resolved, name))


def differences(kind: str, before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[str]:
    """Describe each entry that is new, gone or changed. For a changed value, give only the words that differ."""
    for name in sorted({*before, *after}):
        if name not in before or name not in after:
            yield f"the {kind} {name} is {'new' if name in after else 'gone'}"
        elif before[name] != after[name]:
            old, new = before[name].split(), after[name].split()
            was, now = (
                " ".join(_short(word) for word in one if word not in other) for one, other in ((old, new), (new, old))
            )
            yield f"the {kind} {name} has changed: {was or 'nothing'} -> {now or 'nothing'}"


def _short(word: str) -> str:
    """Shorten a word that ends in a checksum, keeping the checksum's first digits."""
    return word[:-40] if len(word) > 50 and word[-50:].isalnum() else word
