"""The settings that NCCL and RCCL want on each kind of network."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from benchenv.base import yamlfile
from benchenv.base.errors import InputError
from benchenv.base.names import lookup
from benchenv.base.yamlfile import Text
from benchenv.catalog.values import Range, Variable, Word

_DATA_FILE = "fabrics.yaml"

#: The software whose version a setting can depend on.
Component = Literal["nccl", "rccl", "aws-ofi-nccl"]
_Month = Annotated[str, Meta(pattern=r"^\d{4}-\d\d(-\d\d)?\Z", description="a date such as 2026-08")]


class Settings(Struct, frozen=True):
    source: str
    #: When the source was written or last read.
    date: _Month
    env: dict[Variable, str] = {}
    #: Variables whose values only the site knows. A run says which of them are not set.
    site_values: tuple[Variable, ...] = ()
    library: Literal["nccl", "rccl"] | None = None
    versions: dict[Component, Range] = {}
    between_nodes: bool = False


class Fabric(Struct, frozen=True):
    name: Word
    description: str = ""
    extends: Text | None = None
    #: The names that the network may have in the debug output.
    transport: tuple[str, ...] = ()
    #: Groups of variables. A later group overrides an earlier one.
    settings: tuple[Settings, ...] = ()

    @property
    def provenance(self) -> str:
        sources = dict.fromkeys(f"{group.source} ({group.date})" for group in self.settings)
        return self.name + (f", from {'; '.join(sources)}" if sources else "")


class _File(Struct, frozen=True):
    fabrics: tuple[Fabric, ...]


def load_fabrics(overlay: Path | None = None) -> dict[str, Fabric]:
    """Load the fabric presets, by name. An overlay's preset replaces the one of the same name, and may extend it."""
    fabrics: dict[str, Fabric] = {}
    for file in [Path(__file__).parent / "data" / _DATA_FILE, *(overlay.glob(_DATA_FILE) if overlay else ())]:
        for fabric in yamlfile.load(file, _File).fabrics:
            if fabric.extends:
                base = lookup("fabric", fabric.extends, fabrics)
                transport, settings = fabric.transport or base.transport, base.settings + fabric.settings
                fabric = replace(fabric, transport=transport, settings=settings)
            if not fabric.transport:
                raise InputError(f"{fabric.name} states no transport", place=str(file))
            fabrics[fabric.name] = fabric
    return fabrics
