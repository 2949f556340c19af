"""The programs of a suite: how each is run, what it prints, and its known defects, by version."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from benchenv.base.yamlfile import Words
from benchenv.catalog.gpus import ACCELS, Accel
from benchenv.catalog.values import Range, Variable, Word, within

#: How a program is told to put its buffers on the GPU.
#: `placements`: `-d cuda` with any of `D D`, `H D`, `D H` and `H H`. `pair`: `-d cuda D D`. `option`: `-d cuda`.
Device = Literal["placements", "pair", "option", "always", "never"]


class Family(Struct, frozen=True):
    """Binaries that lie in one folder and are run in the same way."""

    names: tuple[Word, ...]
    folder: str = "bin"
    versions: Range = ""
    accels: tuple[Accel, ...] = ACCELS
    #: Built only if the MPI library or the options allow it, so an install may lack them.
    optional: bool = False
    ranks: Literal["any", "two", "even", "power-of-two"] = "any"
    min_ranks: int = 2
    min_hosts: int = 1
    #: Whether each rank needs a GPU to itself. These are the programs that use NCCL or RCCL.
    gpu_per_rank: bool = False
    #: `sweep`: a row for each size. `single`: one row. `startup`: one line, and the program takes no options.
    shape: Literal["sweep", "single", "startup"] = "sweep"
    #: The largest size when the options name none.
    max_size: int = 2**20
    #: Sizes below this are left out, unless the output names a datatype.
    element_size: int = 1
    #: Into how many parts it splits a message, unless `-q` says otherwise. Each part needs one element.
    partitions: int | None = None
    device: Device = "never"
    #: The options that turn validation on. Empty if the program cannot validate.
    validate: Words = ()
    #: False if nothing in the output tells device buffers from host buffers.
    shows_buffers: bool = True
    repeats_title: bool = False
    #: A program whose output cannot be told from this one's.
    prints_like: Word | None = None
    #: How nccl-tests prints a size that the ranks cannot share evenly: rounded down to 16 bytes a rank `once` or
    #: `twice`, or also as 0 while it has fewer elements than half the square of the ranks (`square`).
    rounding: Literal["once", "twice", "square"] = "once"


class Benchmark(Struct, frozen=True):
    name: str
    family: Family

    @property
    def path(self) -> str:
        return f"{self.family.folder}/{self.name}"


class Variation(Struct, frozen=True):
    """Overrides of a family's keys for some of its programs or versions."""

    #: Names, which may have * in them.
    programs: tuple[str, ...]
    versions: Range = ""
    device: Device | None = None
    validate: Words | None = None
    shows_buffers: bool | None = None
    repeats_title: bool | None = None
    prints_like: Word | None = None
    rounding: Literal["once", "twice", "square"] | None = None

    def applied_to(self, family: Family) -> Family:
        changes = {key: value for key, value in asdict(self).items() if key not in ("programs", "versions")}
        return replace(family, **{key: value for key, value in changes.items() if value is not None})


class Defect(Struct, frozen=True):
    """A fault of a program or of an MPI that fails runs on healthy nodes. Default runs avoid it where they can."""

    name: Word
    #: Names, which may have * in them.
    programs: tuple[str, ...]
    #: What is wrong, as a clause.
    summary: str
    remedy: str
    source: str
    #: The causes of the findings that it can explain.
    causes: tuple[Word, ...]

    #: The defect shows when all the conditions below hold.
    versions: Range = ""
    open_mpi: bool = False
    #: Where the buffers are. `none` is host memory.
    buffers: tuple[Accel, ...] = ACCELS
    validation: bool = False
    datatype: str | None = None
    one_node: bool = False
    #: The defect does not show if a run has any one of these sets of options.
    unless: tuple[Words, ...] = ()

    #: What the default options leave out to avoid it.
    drop: Literal["device buffers", "validation"] | None = None
    #: Variables that avoid it. Every run of the programs gets them, unless they are set already.
    env: dict[Variable, str] = {}

    @property
    def explanation(self) -> str:
        return f"This matches the known defect {self.name}: {self.summary}. {self.remedy}"


def covers(entry: Variation | Defect, name: str, version: str) -> bool:
    return matches(name, entry.programs) and within(version, entry.versions)


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
