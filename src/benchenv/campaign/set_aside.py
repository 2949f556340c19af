"""Tell a threshold that an option has left out from one that could never have had a run."""

from collections.abc import Iterator

from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.names import Name, place_of, unknown
from benchenv.campaign.scope import Plan
from benchenv.config import RunOptions, Threshold
from benchenv.plan.places import DEFAULT_NODES
from benchenv.plan.runs import Contents, plan_runs, planned_run


def require_reachable(plan: Plan, written: RunOptions) -> None:
    """`written` are the config's options, before the command line changed them."""
    partitions = dict.fromkeys(node.partition for node in plan.cluster.nodes) if plan.cluster else {}
    for threshold in plan.expectations.set_aside:
        place = place_of(threshold.benchmark).rpartition(".")[0]
        if partitions and plan.cluster and not plan.cluster.allocation and threshold.partition:
            for name in (name for name in threshold.partition.split(",") if name not in partitions):
                raise unknown("partition", Name(name, place_of(threshold.partition)), partitions)
        ranks = sorted(set(_possible_ranks(threshold, plan, written))) if threshold.ranks else []
        if ranks and threshold.ranks not in ranks:
            raise InputError(
                f"no run can have this threshold's {threshold.ranks} ranks: on these nodes {threshold.benchmark} has "
                + " or ".join(map(str, ranks)),
                place=place,
                fix="Correct `ranks`, or give the threshold the `nodes` that it is for.",
            )


def _possible_ranks(threshold: Threshold, plan: Plan, written: RunOptions) -> Iterator[int]:
    """Of its runs on nodes like those of the plan, at each node count that the threshold or the config asks for."""
    counts = [threshold.nodes] if threshold.nodes else {*(written.nodes or DEFAULT_NODES), *plan.options.nodes}
    contents = {cell.name: Contents.of_cell(cell) for cell in plan.cells}
    contents |= {target.name: target.contents for target in plan.existing}
    for name, specs in plan.runs.items():
        for spec in specs:
            near = threshold.mismatches(planned_run(name, spec, plan.options)) <= {"nodes", "ranks"}
            if near and spec.repeat == 1:
                places = [replace(spec.place, nodes=number) for number in counts]
                for ranks in {written.ranks, plan.options.ranks}:
                    options = replace(plan.options, benchmarks=(spec.benchmark.name,), ranks=ranks, repeat=1)
                    yield from (each.ranks for each in plan_runs(contents[name], options, plan.host, places))
