"""Bus bandwidths and link limits that others have published."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from benchenv.base import yamlfile
from benchenv.base.quantities import read_sizes
from benchenv.base.yamlfile import Text
from benchenv.catalog.values import Word

_DATA_FILE = "references.yaml"

_Rate = Annotated[float, Meta(gt=0, le=1e9, description="a number of GB/s above 0")]
_Count = Annotated[int, Meta(ge=1, description="a whole number above 0")]


class LinkLimit(Struct, frozen=True):
    busbw: _Rate
    note: str
    source: str


class Reference(Struct, frozen=True):
    busbw: _Rate
    source: str
    benchmark: Word = "all_reduce_perf"
    #: The message size of the figure. If None, the figure is for large sizes.
    size: Text | None = None
    #: What kind of figure it is.
    note: str = "expected"

    def __post_init__(self) -> None:
        if self.size:
            read_sizes(self.size)


class System(Struct, frozen=True):
    name: str
    #: Each entry is the words that a GPU's name must hold.
    gpus: tuple[str, ...]
    gpus_per_node: _Count
    nodes: _Count = 1
    #: Words in a GPU's name that mark another form of it, to which the figures do not apply.
    unless: tuple[str, ...] = ()
    #: libfabric's name for the network, if the figures depend on it.
    provider: str | None = None
    link_limit: LinkLimit | None = None
    references: tuple[Reference, ...] = ()


class _File(Struct, frozen=True):
    systems: tuple[System, ...]


def load_references(overlay: Path | None = None) -> tuple[System, ...]:
    """Load the systems with published figures. An overlay's system replaces the shipped one of the same name."""
    files = [Path(__file__).parent / "data" / _DATA_FILE, *(overlay.glob(_DATA_FILE) if overlay else ())]
    return tuple({each.name: each for file in files for each in yamlfile.load(file, _File).systems}.values())
