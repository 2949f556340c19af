"""Find the failures that print no error message and show only in the tables."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.names import clip, count
from benchenv.catalog.metrics import IN_PLACE
from benchenv.catalog.programs import Family
from benchenv.parse import Log
from benchenv.parse.debug import TCP_PROVIDERS, DebugFacts
from benchenv.parse.log import PROGRAM, Context
from benchenv.parse.nccl import is_check
from benchenv.parse.osu_headings import SUITE as OSU, family_of
from benchenv.parse.sweep import announced_sizes
from benchenv.plan.expected_output import ExpectedOutput, expected_output
from benchenv.record.model import Finding, Row, Severity, Table

_TASKS = re.compile(r" (?:-np?|--np|--ntasks|-N|--nodes|--ntasks-per-node)[ =]?(\d{1,9})\b")


def silent_failures(log: Log, args: Sequence[str] | None = None) -> Iterator[Finding]:
    """Yield the failures in a log that no error line reports.

    `args` are the benchmark's options, for a log that does not show its command.
    """
    yield from _single_ranks(log)
    for table, context in zip(log.tables, log.contexts, strict=True):
        expected = _expected_of(table, context, args)
        for cause, evidence, severity in [*_row_faults(table, expected), *_sweep_faults(table, expected)]:
            yield log.causes[cause].finding(evidence, table.line, severity)
    yield from network_findings(log)
    if command := log.unanswered:
        # `set -x` does not show that a command's output went to another file.
        severity = "warning" if log.tables else "error"
        yield log.causes["no-output"].finding(
            f"no table follows: {clip(command.text.strip(), 200)}", command.number, severity
        )


def network_findings(log: Log, nodes: int = 0) -> Iterator[Finding]:
    for table, context in zip(log.tables, log.contexts, strict=True):
        yield from _network_faults(log, context.facts, max(nodes, len(table.hosts)))
    if not log.tables:
        yield from _network_faults(log, log.facts, nodes)


def reduction(table: Table) -> str:
    """A message if nccl-tests left sizes out to fit the GPU's memory, or else ""."""
    reduced, asked = table.settings.get("reduced_max_bytes"), table.settings.get("max_bytes")
    of = f" of the {asked} B asked for" if asked else ""
    return "" if reduced is None else f"the sweep was cut to {reduced} B{of}, to fit the GPU's memory"


def unusable(table: Table) -> str:
    """A message if the table has values that no working timer or link gives, or else ""."""
    if not table.rows or table.layout == "osu-startup":
        return ""
    for row in table.rows:
        for name, value in row.metrics.items():
            if (value < 0 if value is not None else not _may_be_blank(table, row, name)) and not is_check(name):
                return f"no usable {name}" + ("" if row.size is None else f" at size {row.size}")
    if not any(next(iter(row.metrics.values())) for row in table.rows):
        return "every measurement is 0"
    if table.layout.startswith("nccl") and table.complete and (table.avg_busbw is None or table.avg_busbw < 0):
        return "no usable average bus bandwidth"
    for half in ("", IN_PLACE) if (table.ranks or 0) > table.settings.get("groups", 1) else ():
        algbw, busbw = ([row.metrics.get(half + name) for row in table.rows] for name in ("algbw", "busbw"))
        if set(busbw) == {0} and max(each or 0 for each in algbw) > 0.1:
            return f"every {half}busbw is 0, so nothing was communicated"
    return ""


def _may_be_blank(table: Table, row: Row, metric: str) -> bool:
    if table.layout.startswith("rccl-"):
        # In rccl-tests' JSON and CSV files, a row may have only its out-of-place or only its in-place half.
        halves = {name.startswith(IN_PLACE) for name, value in row.metrics.items() if value is not None}
        return halves == {not metric.startswith(IN_PLACE)}
    return table.benchmark == "osu_multi_lat" and bool(re.match(r"p\d+_", metric))


def _network_faults(log: Log, facts: DebugFacts, hosts: int) -> Iterator[Finding]:
    network = facts.network()
    if network is None:
        return
    nodes = max(hosts, facts.nodes, len(facts.socket_hosts))
    on_wire = any(path.startswith("NET/Socket") for path in network.paths)
    # Nodes that are joined by NVLink still set up a network, but send nothing over it.
    unused = network.nodes == 1 or not ("Socket" in (network.name or "") or network.provider in TCP_PROVIDERS)
    if facts.sockets and not unused and (nodes > 1 or not hosts):
        severity: Severity = "note" if facts.sockets_chosen else "error" if nodes > 1 else "warning"
        finding = log.causes["socket-fallback"].finding(facts.sockets.text, facts.sockets.line, severity)
        chosen = "Sockets were chosen with NCCL_NET or NCCL_IB_DISABLE. The bandwidth is not that of an RDMA fabric."
        yield replace(finding, file=facts.sockets.file, remedy=chosen if facts.sockets_chosen else finding.remedy)
    elif network.gpudirect_rdma is False and not on_wire:
        yield log.causes["no-gpudirect"].finding(f"the paths are {', '.join(network.paths)}")


def _single_ranks(log: Log) -> Iterator[Finding]:
    """Report processes that were launched together and each ran as rank 0, interleaved runs, and one-GPU runs."""
    runs: list[list[tuple[Table, Context]]] = []
    for table, context in zip(log.tables, log.contexts, strict=True):
        if runs and not context.command and _alike(runs[-1][0][0], table):
            runs[-1].append((table, context))
        else:
            runs.append([(table, context)])
    for run in runs:
        tables, command = [table for table, _ in run], run[0][1].command
        first = tables[0]
        zeros = sum(each.rank == 0 for table in tables for each in table.placements)
        alone = all(map(_is_one_process, tables))
        hosts = {host for table in tables for host in table.hosts}
        asked = max(map(int, _TASKS.findall(PROGRAM.split(command.text)[0])), default=1) if command else 1
        tasks = {context.stream for _, context in run if re.fullmatch(r"\[?[\d,]+[]:]+", context.stream)}
        asked = max(asked, len(tasks))
        # Two patterns are normal: one multi-GPU process that is run several times in a row, and one test per node.
        together = any(table.interleaved for table in tables) or zeros > len(tables) or (alone and asked > 1)
        repeated = len(tables) > 1 and all(table.ranks == 1 for table in tables)
        if (alone or zeros > len(tables)) and (together or repeated):
            evidence = f"{count(max(zeros, len(tables)), 'run')} of one process each"
            evidence += f", on {', '.join(sorted(hosts)[:8])}" if hosts else ""
            yield log.causes["independent-single-rank-runs"].finding(evidence, first.line)
        elif mixed := next((table for table in tables if table.interleaved), None):
            yield log.causes["interleaved-runs"].finding("several runs printed at the same time", mixed.line)
        elif first.ranks == 1 and first.buffers not in ("host", "unknown") and first.rows:
            evidence = "one GPU: this proves loading and kernels, not communication"
            yield log.causes["single-gpu"].finding(evidence, first.line)


def _alike(one: Table, other: Table) -> bool:
    """Whether one launch could have printed both tables."""
    labels = [table.rows[0].labels for table in (one, other) if table.rows and not table.interleaved]
    names = {table.benchmark for table in (one, other) if table.named_by == "output"}
    sweeps = [{name: table.settings.get(name) for name in ("min_bytes", "max_bytes", "gpus")} for table in (one, other)]
    return len(names) < 2 and sweeps[0] == sweeps[1] and all(each == labels[0] for each in labels)


def _is_one_process(table: Table) -> bool:
    per_process = table.settings.get("threads", 1) * table.settings.get("gpus", 1)
    return table.ranks == per_process or (table.ranks is None and table.interleaved and table.suite != OSU)


def _expected_of(table: Table, context: Context, args: Sequence[str] | None) -> ExpectedOutput | None:
    """The output that OSU's options ask for, if they are known. None for other suites: nccl-tests prints its own."""
    if table.suite != OSU:
        return None
    family = Family(names=(), shape="sweep" if table.layout in ("osu-sizes", "osu-windows") else "single")
    if args is not None:
        sized = any(re.match(r"-[fV]*m|--message-size", arg) for arg in args)
        return expected_output("osu", family if sized else replace(family, shape="single"), args)
    if context.command and (programs := list(PROGRAM.finditer(context.command.text))):
        words = re.split(r" (?:\d?>|\||&|;|#)", context.command.text[programs[-1].end() :])[0]
        # The sizes can be shell code, such as $MAX. Then ignore the sizes, and use the other options.
        for each in [*([] if "$" in words else [family]), replace(family, shape="single")]:
            with suppress(InputError, ValueError):
                return expected_output("osu", each, shlex.split(words))
    return None


def _row_faults(table: Table, expected: ExpectedOutput | None) -> Iterator[tuple[str, str, Severity]]:
    name = table.benchmark or table.suite
    on_gpus = (expected and expected.buffers != "host") or name.startswith(("osu_nccl_", "osu_xccl_"))
    if on_gpus and table.buffers == "host" and table.title:
        yield "device-buffers-ignored", f"device buffers were asked for, and the title is '{table.title}'", "error"
    if wrong := next((row for row in table.rows if row.valid is False), None):
        yield "wrong-results", f"{name} has wrong data" + (f" at size {wrong.size}" if wrong.size else ""), "error"
    elif table.validation == "failed":
        yield "wrong-results", f"{name} reports wrong data", "error"
    elif table.validation == "off" and any(row.size is not None for row in table.rows):
        owed = expected and expected.validation and family_of(table.benchmark, table.versions.get(OSU, "")).validate
        severity: Severity = "error" if owed else "note" if table.suite == OSU else "warning"
        yield "validation-off", f"{name} did not check its data", severity
    if not table.complete:
        end = f"after size {table.rows[-1].size}" if table.rows and table.rows[-1].size is not None else "early"
        yield "incomplete", f"the output of {name} stops {end if table.rows else 'before its first row'}", "error"
    elif not table.rows and table.layout != "osu-startup":
        yield "no-rows", f"the table of {name} has no rows", "error"
    if problem := unusable(table):
        yield "no-measurement", f"{name}: {problem}", "error"


def _sweep_faults(table: Table, expected: ExpectedOutput | None) -> Iterator[tuple[str, str, Severity]]:
    if evidence := reduction(table):
        yield "sweep-cut-by-memory", evidence, "warning"
    sizes = [row.size for row in table.rows if row.size is not None]
    if not (table.complete and sizes) or table.interleaved:
        return
    if expected and expected.sizes and sizes[-1] < expected.sizes[-1]:
        yield "missing-sizes", f"the table ends at {sizes[-1]} B, before {expected.sizes[-1]} B", "error"
    elif table.suite == OSU:
        factors = [later // size for size, later in pairwise(sizes) if size]
        if len(set(factors)) > 1 and min(factors) > 1:
            at = next(index for index, factor in enumerate(factors) if factor > min(factors)) + sizes.count(0)
            yield "missing-sizes", f"the table has no row between {sizes[at]} B and {sizes[at + 1]} B", "warning"
    elif (steps_asked := len(announced_sizes(table.settings))) and len(sizes) % steps_asked:
        yield "missing-sizes", f"{count(len(sizes), 'row')} for a sweep of {count(steps_asked, 'size')}", "error"
