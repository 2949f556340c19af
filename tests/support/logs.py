"""Output in the suites' formats, with made-up numbers, and the runs that it answers."""

from benchenv.catalog import load_catalog
from benchenv.config import RunOptions
from benchenv.installs.contents import Contents
from benchenv.judge import judge_run
from benchenv.parse import parse_log
from benchenv.plan.resources import local_resources
from benchenv.plan.runs import plan_runs
from benchenv.record.model import Gpu, Host
from benchenv.schedulers import LocalScheduler

INFO = "node1:7:7 [0] NCCL INFO "
HOST = Host("node1", "Linux", "zen3", 8)
GPU_HOST = Host("node1", "Linux", "zen3", 8, (Gpu("cuda", "H100", "9.0"),) * 2)


def osu(sizes=(1, 2, 4, 8), title="MPI Latency", datatype="MPI_CHAR", validation="Pass"):
    """As OSU 7.5 prints it. test_stand_in_layouts.py holds these layouts against the real programs."""
    heading = "# Size       Avg Latency(us)" + ("        Validation" if validation else "")
    rows = [f"{size:<10}{size + 0.25:18.2f}{validation:>18}".rstrip() for size in sizes]
    return "\n".join(["", f"# OSU {title} Test v7.5", f"# Datatype: {datatype}.", heading, *rows, ""])


def nccl_layout(name, places, rows, average, footer="0 OK"):
    """As nccl-tests 2.19.6 prints it. With no `name` it lacks the lines that versions before 2.16.7 lack.

    `places` are (rank, host, device, GPU), and `rows` are (size, out-of-place cells, in-place cells).
    """
    sizes = [size for size, *_ in rows if size] or [8]
    factor = sizes[1] // sizes[0] if len(sizes) > 1 else 2
    start = ["# nccl-tests version 2.19.6 nccl-headers=23007 nccl-library=23007", f"# Collective test starting: {name}"]
    heads = ("time", "algbw", "busbw", "#wrong"), ("(us)", "(GB/s)", "(GB/s)", "")

    def line(size, count, kind, redop, root, *halves):
        cells = "".join(f"  {time:>7}  {alg:>6}  {bus:>6}  {wrong:>6}" for time, alg, bus, wrong in halves)
        return f"{size:>12}  {count:>12}  {kind:>8}  {redop:>6}  {root:>6}{cells}"

    lines = [
        *(start if name else []),
        f"# nThread 1 nGpus 1 minBytes {min(sizes)} maxBytes {max(sizes)} step: {factor}(factor) warmup iters: 1"
        " iters: 5 agg iters: 1 validation: 1 graph: 0 unalign: 0",
        "#",
        "# Using devices",
        *(
            f"#  Rank {rank:2} Group  0 Pid {700 + rank:6} on {host:>10} device {device:2}"
            f" [0000:{device + 24:02x}:00] {gpu}"
            for rank, host, device, gpu in places
        ),
        "#",
        f"#{'out-of-place':>74}{'in-place':>31}{'':10}",
        "#" + line("size", "count", "type", "redop", "root", heads[0], heads[0])[1:] + " ",
        "#" + line("(B)", "(elements)", "", "", "", heads[1], heads[1])[1:] + " ",
        *(line(size, size // 4, "float", "sum", -1, *halves) for size, *halves in rows),
        f"# Out of bounds values : {footer}",
        f"# Avg bus bandwidth    : {average:g} ",
        *(["#", f"# Collective test concluded: {name}", "#", ""] if name else []),
        "",
    ]
    return "\n".join(lines)


def nccl(sizes=(8, 16, 32), ranks=(0, 1), wrong="0", footer="0 OK"):
    half = "12.50", "1.25", "1.25", wrong
    places = [(rank, "node1", rank, "H100") for rank in ranks]
    return nccl_layout("", places, [(size, half, half) for size in sizes], 1.25, footer)


def on_host(host, accel):
    (node,) = LocalScheduler(host).list_nodes().nodes
    return [local_resources(node, accel, None)]


def spec(benchmark, args=None, suite="osu", accel="none", host=HOST, version=None, **options):
    contents = Contents(load_catalog().suite(suite), version, accel, [benchmark])
    words = None if args is None else tuple(args.split())
    return plan_runs(contents, RunOptions(benchmarks=(benchmark,), args=words, **options), on_host(host, accel))[0]


def judge(run, text, exit_status=0, stopped_by=None):
    return judge_run(run, parse_log(text), exit_status, stopped_by)


def nccl_json():
    halves = '"out_of_place":{"time":1.0,"alg_bw":2.0,"bus_bw":3.0,"nwrong":0.0},'
    halves += '"in_place":{"time":4.0,"alg_bw":5.0,"bus_bw":6.0,"nwrong":0.0}'
    rows = [f'{{"size":{size},"count":2,"type":"float","redop":"sum","root":"    -1",{halves}}}' for size in (8, 16)]
    devices = [f'{{"rank":{n * 2 - 2},"hostname":"n{n}","device_hex":"0:7","device_info":"H100"}}' for n in (1, 2)]
    return (
        '{"version":1,"args":["./all_reduce_perf","-J"],"env":["A=hunter2 ERROR: Segmentation fault"],'
        f'"nccl_version":22807,"config":{{"nthreads":1,"ngpus":2,"devices":[{",".join(devices)}]}},'
        f'"results":[{",".join(rows)}],"out_of_bounds":{{"count":0,"okay":"true"}},'
        '"average_bus_bandwidth":{"bandwidth":4.500000,"okay":"unchecked"},"errors":[""]}'
    )


def rccl_csv():
    heading = (
        "numCycle, collective, ranks, rankspernode, gpusperrank, size, type, redop, inplace, time, algbw, busbw, #wrong"
    )
    start = '0, "AllReduce", 2, 4, 2, 1, {}, "float", "sum", '
    rows = [start.format(size) + end for size in (8, 16) for end in ('0, 1, 2, 3, "0"', '1, 4, 5, 6, "0"')]
    return "\n".join([heading, *rows, ""])


def content(log):
    """The tables without what depends on the lines around them."""
    return [(table.suite, table.ranks, table.complete, table.avg_busbw, table.rows) for table in log.tables]
