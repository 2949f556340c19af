"""Which known defects a run can meet."""

from collections.abc import Sequence

from msgspec import Struct

from benchenv.catalog import Suite
from benchenv.catalog.programs import Defect, covers
from benchenv.record.model import Buffers


class Circumstances(Struct, frozen=True):
    """The facts of a run that decide which defects apply. None means unknown, and rules no defect out."""

    benchmark: str
    version: str
    open_mpi: bool | None = None
    buffers: Buffers = "unknown"
    validation: bool | None = None
    datatype: str | None = None
    nodes: int | None = None
    args: Sequence[str] = ()


def possible_defects(suite: Suite, run: Circumstances) -> list[Defect]:
    return [each for each in suite.defects if covers(each, run.benchmark, run.version) and _can_show(each, run)]


def _can_show(defect: Defect, run: Circumstances) -> bool:
    accels: dict[str, set[str]] = {"host": {"none"}, "device": {"cuda", "rocm"}, "unknown": set(defect.buffers)}
    return (
        not (defect.open_mpi and run.open_mpi is False)
        and not accels.get(run.buffers, {run.buffers}).isdisjoint(defect.buffers)
        and not (defect.validation and run.validation is False)
        and (None in (defect.datatype, run.datatype) or defect.datatype == run.datatype)
        and not (defect.one_node and (run.nodes or 1) > 1)
        and not any(_has_options(run.args, options) for options in defect.unless)
    )


def _has_options(args: Sequence[str], options: Sequence[str]) -> bool:
    """Whether `args` hold all of `options`, a flat list in which each option is followed by its value."""
    given = {*args, *map(str.__add__, args, args[1:])}
    return given.issuperset(map(str.__add__, options[::2], options[1::2]))
