"""Accelerators and GPU architectures."""

import re
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from benchenv.catalog.values import Range, Word, within

Accel = Literal["none", "cuda", "rocm"]

ACCELS: tuple[Accel, ...] = ("none", "cuda", "rocm")
PLATFORM: dict[Accel, str] = {"none": "host", "cuda": "CUDA", "rocm": "ROCm"}
#: The EasyBuild option that sets the architectures.
ARCHS_OPTION: dict[Accel, str] = {"cuda": "cuda-compute-capabilities", "rocm": "amdgcn-capabilities"}


class Architecture(Struct, frozen=True):
    #: As EasyBuild spells it: `9.0`, `9.0a`, `gfx942`.
    name: Word
    accel: Literal["cuda", "rocm"]
    source: str
    #: The CUDA or ROCm versions that can compile for it.
    toolkits: Range = ""
    #: Whether recipes target it when neither the matrix nor EasyBuild's configuration names any.
    default: bool = False

    def obstacle(self, toolkit: str | None) -> str | None:
        """Why this CUDA or ROCm version cannot compile for the architecture. None if it can, or is not known."""
        if toolkit is None or within(toolkit, self.toolkits):
            return None
        platform = PLATFORM[self.accel]
        needs = f"{platform} {self.toolkits} (source: {self.source})"
        return f"{platform} {toolkit} cannot compile for {self.name}, which needs {needs}"


class ArchitectureFile(Struct, frozen=True):
    architectures: tuple[Architecture, ...]


def accel_of(dependencies: Collection[str]) -> Accel:
    """The accelerator of an easyconfig, from the names of its dependencies."""
    return "cuda" if "CUDA" in dependencies else "rocm" if {"HIP", "ROCm", "RCCL"} & set(dependencies) else "none"


def canonical_architecture(typed: str) -> str:
    """Spell a GPU architecture as EasyBuild does: `sm_90`, `90` and `9.0` all become `9.0`."""
    text = typed.strip().lower()
    match = re.fullmatch(r"(?:sm_?|compute_)?(\d+)\.?(\d)([af]?)", text)
    return f"{match[1]}.{match[2]}{match[3]}" if match else text
