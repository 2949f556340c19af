"""Accelerators and GPU architectures."""

import re
from typing import Literal

from msgspec import Struct

from benchenv.catalog.values import Range, Word

Accel = Literal["none", "cuda", "rocm"]

ACCELS: tuple[Accel, ...] = ("none", "cuda", "rocm")
PLATFORM: dict[Accel, str] = {"none": "host", "cuda": "CUDA", "rocm": "ROCm"}


class Architecture(Struct, frozen=True):
    #: As EasyBuild spells it: `9.0`, `9.0a`, `gfx942`.
    name: Word
    accel: Literal["cuda", "rocm"]
    #: The CUDA or ROCm versions that can compile for it.
    toolkits: Range = ""
    #: Whether recipes target it when neither the matrix nor EasyBuild's configuration names any.
    default: bool = False


class ArchitectureFile(Struct, frozen=True):
    source: str
    architectures: tuple[Architecture, ...]


def canonical_architecture(typed: str) -> str:
    """`sm_90`, `90` and `9.0` all become `9.0`."""
    text = typed.strip().lower()
    match = re.fullmatch(r"(?:sm_?|compute_)?(\d+)\.?(\d)([af]?)", text)
    return f"{match[1]}.{match[2]}{match[3]}" if match else text
