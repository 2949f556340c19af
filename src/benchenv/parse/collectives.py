"""Tell from its columns which collectives can have printed a table that does not name one."""

from collections.abc import Callable
from typing import NamedTuple

from benchenv.parse.table_draft import Draft
from benchenv.record.model import Row


class _Traits(NamedTuple):
    #: What the collective's redop column can hold: an `operation`, the word `none`, or nothing.
    redops: tuple[str, ...]
    rooted: bool
    #: Whether the count column gives one rank's share of the size, not the whole size.
    shares: bool
    #: busbw divided by algbw, for a number of ranks.
    factor: Callable[[int], float]
    checks_in_place: bool = True


def _share(ranks: int) -> float:
    return (ranks - 1) / ranks


_OPERATION, _NONE, _BLANK = "operation", "none", ""
_COLLECTIVES = {
    "all_reduce_perf": _Traits((_OPERATION,), False, False, lambda ranks: 2 * _share(ranks)),
    "reduce_scatter_perf": _Traits((_OPERATION,), False, True, _share),
    "reduce_perf": _Traits((_OPERATION,), True, False, lambda ranks: 1),
    "broadcast_perf": _Traits((_NONE,), True, False, lambda ranks: 1),
    "all_gather_perf": _Traits((_NONE,), False, True, _share),
    "gather_perf": _Traits((_NONE,), True, True, _share),
    "scatter_perf": _Traits((_NONE,), True, True, _share),
    "alltoall_perf": _Traits((_NONE,), False, True, _share, checks_in_place=False),
    "alltoallv_perf": _Traits((_NONE, _BLANK), False, True, _share, checks_in_place=False),
    "sendrecv_perf": _Traits((_OPERATION, _NONE), False, False, lambda ranks: 1, checks_in_place=False),
    "hypercube_perf": _Traits((_BLANK,), False, True, lambda ranks: 1),
}
_ELEMENT_BYTES = {"int8": 1, "uint8": 1, "half": 2, "bfloat16": 2, "float": 4, "int32": 4, "uint32": 4, "double": 8}
# Bandwidths are printed with two decimals, so below this value the ratio of busbw to algbw is too inexact.
_LEAST_ALGBW = 0.5


def deduce_collective(draft: Draft) -> str | None:
    row = _fastest_row(draft)
    algbw, busbw = (row.metrics.get("algbw"), row.metrics.get("busbw")) if row else (None, None)
    if algbw and busbw and algbw >= _LEAST_ALGBW and busbw > 1.1 * algbw:
        return "all_reduce_perf"
    possible = _fitting(draft, row) if row and draft.ranks else []
    return possible[0] if len(possible) == 1 else None


def possible_collectives(draft: Draft) -> frozenset[str] | None:
    """The programs that can have printed this table, or None if none can be ruled out.

    Layouts before nccl-tests 2.12 always give None: their columns differ too much between versions.
    """
    row = _fastest_row(draft)
    if row is None or draft.layout != "nccl-wrong" or not (possible := _fitting(draft, row)):
        return None
    return frozenset([*possible, *(["all_reduce_bias_perf"] if "all_reduce_perf" in possible else [])])


def _fastest_row(draft: Draft) -> Row | None:
    return max(draft.rows, key=lambda row: (row.metrics.get("algbw") or 0, row.size or 0), default=None)


def _fitting(draft: Draft, row: Row) -> list[str]:
    redop = row.labels.get("redop", _BLANK)
    redops = {redop if redop in (_NONE, _BLANK) else _OPERATION}
    if draft.layout != "nccl-wrong" and _OPERATION not in redops:
        redops = {_NONE, _BLANK}
    check = "wrong" if "wrong" in row.metrics else "error"
    checked = [row.metrics.get(name) is not None for name in (check, f"in_place_{check}") if name in row.metrics]
    return [
        name
        for name, traits in _COLLECTIVES.items()
        if not redops.isdisjoint(traits.redops)
        and not (name == "alltoallv_perf" and draft.suite == "rccl-tests" and redop == _NONE)
        and traits.rooted == (row.labels.get("root", "-1") != "-1")
        and checked != [True, not traits.checks_in_place]
        and _fits_ranks(traits, draft, row)
    ]


def _fits_ranks(traits: _Traits, draft: Draft, row: Row) -> bool:
    """Whether a row's count and busbw fit this collective, for the table's number of ranks.

    True if the ranks are split into several groups, because the table does not give the size of a group.
    """
    if not draft.ranks or draft.settings.get("groups", 1) > 1:
        return True
    algbw, busbw = row.metrics.get("algbw") or 0, row.metrics.get("busbw")
    if algbw >= _LEAST_ALGBW and busbw is not None and abs(algbw * traits.factor(draft.ranks) - busbw) > 0.02:
        return False
    element, count = _ELEMENT_BYTES.get(row.labels.get("type", "")), row.labels.get("count", "")
    if not (element and count.isdigit() and row.size) or draft.ranks == 1 or draft.layout != "nccl-wrong":
        return True
    return traits.shares == (int(count) * element != row.size)
