import pytest
from msgspec.structs import replace
from support.logs import GPU_HOST, HOST, on_host, spec

from benchenv import InputError
from benchenv.catalog import load_catalog
from benchenv.config import RunOptions
from benchenv.installs.contents import Contents
from benchenv.plan.runs import plan_runs
from benchenv.schedulers.protocol import Resources

ONE_GPU = replace(GPU_HOST, gpus=GPU_HOST.gpus[:1])


@pytest.mark.parametrize(
    ("benchmark", "settings", "args"),
    [
        ("osu_latency", {}, "-m 1:65536 -i 10 -x 2 -c"),
        ("osu_latency", {"version": "5.7"}, "-m 1:65536 -i 10 -x 2"),
        ("osu_put_bw", {}, "-m 1:65536 -i 10 -x 2"),
        ("osu_fop_latency", {}, "-i 10 -x 2 -c -s fence"),
        ("osu_hello", {}, ""),
        ("osu_bw", {"accel": "cuda", "host": GPU_HOST}, "-m 1:65536 -i 10 -x 2 -c -d cuda D D"),
        ("osu_bcast", {"accel": "rocm"}, "-m 1:65536 -i 10 -x 2 -c -d rocm"),
        ("all_reduce_perf", {"suite": "nccl-tests"}, "-b 8 -e 1M -f 2 -g 1 -n 5 -w 1 -c 1"),
    ],
)
def test_default_options(benchmark, settings, args):
    assert " ".join(spec(benchmark, **settings).args) == args


@pytest.mark.parametrize(
    ("benchmark", "asked", "ranks"),
    [
        ("osu_bw", 7, 2),
        ("osu_mbw_mr", 7, 6),
        ("osu_bcast", 7, 7),
        ("osu_bcast", 1, 2),
        ("osu_neighbor_alltoall", None, 3),
    ],
)
def test_ranks_follow_what_the_benchmark_accepts(benchmark, asked, ranks):
    assert spec(benchmark, ranks=asked).ranks == ranks


def test_gpu_collectives_take_one_rank_for_each_gpu():
    six = {"suite": "nccl-tests", "accel": "cuda", "host": replace(GPU_HOST, gpus=GPU_HOST.gpus * 3)}
    assert spec("all_reduce_perf", **six).ranks == 6
    assert spec("hypercube_perf", **six).ranks == 4
    threaded = spec("all_reduce_perf", "-g 3", **six)
    assert (threaded.processes, threaded.ranks) == (2, 6)


@pytest.mark.parametrize(
    ("benchmark", "settings", "reason"),
    [
        ("osu_bw_fan_in", {}, "needs 2 hosts"),
        ("osu_neighbor_alltoall", {"host": replace(HOST, cpus=2)}, "needs 3 ranks"),
        ("osu_bw", {"accel": "cuda"}, "no GPU"),
        ("osu_bw", {"accel": "rocm", "host": GPU_HOST}, "no GPU"),
        ("osu_xccl_bw", {"accel": "cuda", "host": ONE_GPU}, "needs 2 GPUs and this host has 1"),
        ("osu_oshm_put", {}, "does not know"),
    ],
)
def test_what_does_not_fit_is_skipped_with_a_reason(benchmark, settings, reason):
    assert reason in spec(benchmark, **settings).skip


@pytest.mark.parametrize("named", [(), ("osu_latency", "osu_allreduce")])
def test_a_benchmark_that_the_install_lacks_is_not_passed_over(named):
    contents = Contents(load_catalog().suite("osu"), "7.5", "none", ["osu_latency"])
    runs = plan_runs(contents, RunOptions(benchmarks=named), on_host(HOST, contents.accel))
    skips = {run.benchmark.name: run.skip for run in runs}
    assert (skips["osu_latency"], skips["osu_allreduce"]) == ("", "not in this install")


@pytest.mark.parametrize(
    ("args", "sizes"),
    [
        ("-m 3:20", (3, 6, 12)),
        ("-m2:2^6:4", (2, 8, 32)),
        ("--message-size=:4", (1, 2, 4)),
        ("--message-size 4", (1, 2, 4)),
        ("-m 0:2", (1, 2)),
        ("-m 1:2 -fm 1048576:", (2**20, 2**21, 2**22)),
        ("-i 5", tuple(2**n for n in range(23))),
    ],
)
def test_osu_sizes(args, sizes):
    assert spec("osu_latency", args).expected.sizes == sizes


def test_nccl_sizes():
    assert spec("reduce_perf", "-b 1K -e 4k -f 2", suite="nccl-tests").expected.sizes == (1024, 2048, 4096)
    assert spec("reduce_perf", "-b 8 -e 2M", suite="nccl-tests").expected.sizes == (8, 8 + 2**20)


@pytest.mark.parametrize(
    ("suite", "benchmark", "args"),
    [("osu", "osu_bw", "-m 1k:2k"), ("osu", "osu_bw", "-m 1:16:1"), ("nccl-tests", "reduce_perf", "-b 0 -e 8 -f 2")],
)
def test_sizes_that_would_be_misread_or_never_end_are_refused(suite, benchmark, args):
    with pytest.raises(InputError, match="--args"):
        spec(benchmark, args, suite=suite)


def on_cluster(benchmark, nodes, suite="osu", accel="cuda", **options):
    contents = Contents(load_catalog().suite(suite), None, accel, [benchmark])
    places = [Resources(number, 64, 4, "slurm") for number in nodes]
    return plan_runs(contents, RunOptions(benchmarks=(benchmark,), **options), places)


def test_point_to_point_gets_all_four_placements_of_its_buffers():
    runs = on_cluster("osu_bw", [2])
    assert [(" ".join(run.args).partition("-c ")[2], run.expected.buffers) for run in runs] == [
        ("-d cuda D D", "cuda"),
        ("-d cuda H D", "cuda"),
        ("-d cuda D H", "cuda"),
        ("H H", "host"),
    ]


@pytest.mark.parametrize(
    ("benchmark", "settings", "shapes"),
    [
        ("osu_allreduce", {}, [(1, 4), (3, 12)]),
        ("osu_allreduce", {"accel": "none"}, [(1, 2), (3, 3)]),
        ("osu_allreduce", {"accel": "none", "ranks": 4}, [(1, 4), (3, 6)]),
        ("osu_mbw_mr", {"accel": "none"}, [(1, 2), (3, 6)]),
        ("osu_put_bw", {}, [(1, 2), (2, 2)]),
        ("osu_bw_fan_in", {}, [(3, 12)]),
        ("all_reduce_perf", {"suite": "nccl-tests"}, [(1, 4), (3, 12)]),
        ("all_reduce_perf", {"suite": "nccl-tests", "task_per": "node"}, [(1, 1), (3, 3)]),
        ("hypercube_perf", {"suite": "nccl-tests"}, [(1, 4)]),
    ],
)
def test_every_node_gets_the_same_number_of_processes(benchmark, settings, shapes):
    assert [(run.nodes, run.processes) for run in on_cluster(benchmark, [1, 3], **settings) if not run.skip] == shapes
