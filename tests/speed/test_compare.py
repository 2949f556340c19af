import json
import math
import runpy
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from msgspec.structs import replace
from scipy import stats
from support import ROOT, shared, write
from support.logs import osu
from support.measured import SIZES, log_folder, nccl_log, runs, saved, usual

from benchenv import InputError
from benchenv.base.quantities import Sizes, read_quantity, read_sizes, read_tolerance, size_text
from benchenv.record.series import summary
from benchenv.speed.statistics import allowance, judge

SLINGSHOT = "corpus/nccl-allreduce-gh200-2node-slingshot{}.log"


def slowed(factor, at=SIZES):
    return lambda size: usual(size) * (factor if size in at else 1)


def test_slingshot_against_its_disabled_twin(cli):
    good, bad = shared(SLINGSHOT.format("")), shared(SLINGSHOT.format("-disabled"))
    printed = cli("compare", good, bad).expect(1).stdout
    assert "22.6 times slower at 128 MiB (busbw 5.43 against 122.6 GB/s)" in printed
    assert "judged by the tolerance alone" in printed
    assert "\nFASTER" in cli("compare", bad, good).expect(0).stdout
    assert "\nSAME" in cli("compare", good, good).expect(0).stdout


@pytest.mark.slow
def test_the_error_rates():
    verdicts = runpy.run_path(ROOT / "ci/simulate.py")["verdicts"]
    assert verdicts(1000, slowed=0)["slower"] <= 0.01
    assert verdicts(200, slowed=20)["slower"] >= 0.95
    one = verdicts(500, slowed=1)
    assert one["slower"] >= 0.95
    assert one["same"] + one["faster"] <= 0.01


def test_the_interval_is_welchs():
    a, b = [10.0, 10.4, 9.9, 10.2], [11.0, 12.5, 11.8, 10.9, 12.2]
    expected = stats.ttest_ind(*([math.log(x) for x in side] for side in (b, a)), equal_var=False).confidence_interval(
        0.9
    )
    found = judge(summary(1, a), summary(1, b), "higher", allowance("higher", 0.05), 1)
    assert found.interval == pytest.approx((math.exp(expected.low), math.exp(expected.high)))


@pytest.mark.parametrize(
    ("better", "a", "b", "outcome"),
    [
        ("higher", [130], [123.5], "same"),
        ("higher", [130], [123.49], "slower"),
        ("higher", [130], [140], "faster"),
        ("higher", [130], [0], "slower"),
        ("lower", [100], [105], "same"),
        ("lower", [100], [105.1], "slower"),
        ("lower", [100], [90], "faster"),
        ("lower", [0.15] * 5, [0.16] * 5, "undecided"),
        ("lower", [0.15] * 5, [0.15] * 5, "same"),
        ("lower", [100, 101, 99, 100], [130], "slower"),
        ("lower", [100, 130, 80], [101, 131, 79], "undecided"),
    ],
)
def test_one_size(better, a, b, outcome):
    assert judge(summary(1, a), summary(1, b), better, allowance(better, 0.05), 1).outcome == outcome


def test_the_repeats_that_it_asks_for_decide_it():
    a = summary(1, [100, 108, 93])
    needed = judge(a, a, "lower", allowance("lower", 0.05), 20).repeats_needed
    more, fewer = replace(a, repeats=needed), replace(a, repeats=needed // 3)
    assert [judge(each, each, "lower", allowance("lower", 0.05), 20).outcome for each in (fewer, more)] == [
        "undecided",
        "same",
    ]


def test_folders_of_logs_are_repeats(cli):
    log_folder("a", noise=0.005)
    found = json.loads(
        cli("compare", "a", log_folder("b", seed=2, noise=0.005, time=slowed(1.1, [2**20])), "--format", "json")
        .expect(1)
        .stdout
    )
    (pair,) = found["pairs"]
    (step,) = [step for step in pair["steps"]["busbw"] if step["verdict"] != "same"]
    assert (found["verdict"], pair["repeats"], step["size"]) == ("slower", [5, 5], 2**20)
    assert step["interval"][0] < step["ratio"] == pytest.approx(1 / 1.1, abs=0.01)
    cli("compare", "a", "b", "--tolerance", "15%").expect(0)
    cli("compare", "a", "b", "--sizes", "4M:").expect(0)
    noisy = cli("compare", "a", log_folder("noisy", repeats=3, seed=3, noise=0.04)).expect(3)
    assert "repeats a side are needed" in noisy.stdout


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"ranks": 4}, "ranks: 8 in A, 4 in B"),
        ({"nodes": 1}, "nodes: 2 in A, 1 in B"),
        ({"gpu": "H100"}, "GPU: NVIDIA GH200 120GB in A, H100 in B"),
        ({"name": "all_gather"}, "benchmark: all_reduce_perf in A, all_gather_perf in B"),
        ({"sizes": [3000]}, "no size and metric in common"),
    ],
)
def test_unlike_runs_are_refused(cli, other, said):
    assert said in cli("compare", write(Path("a"), nccl_log()), write(Path("b"), nccl_log(**other))).expect(2).stderr


def test_host_and_device_buffers_are_unlike(cli):
    device = write(Path("b"), osu(title="MPI-CUDA Latency"))
    assert "buffers: host in A, cuda in B" in cli("compare", write(Path("a"), osu()), device).expect(2).stderr


def test_what_is_missing_or_failed_is_no_pass(cli):
    whole = write(Path("whole"), nccl_log())
    short = write(Path("short"), nccl_log(sizes=SIZES[:-1]))
    assert "only A has busbw at 1 GiB" in cli("compare", whole, short).expect(3).stdout
    cli("compare", whole, short, "--allow-skips").expect(0)
    cli("compare", whole, write(Path("cut"), nccl_log().partition("# Out of")[0])).expect(1)
    cli("compare", whole, write(Path("wrong"), nccl_log().replace("0 OK", "3 FAILED"))).expect(1)
    cli("compare", "wrong", whole).expect(2)
    failed = replace(next(runs()), status="failed", reason="it crashed", tables=())
    assert "it crashed" in cli("compare", whole, saved("some", [*runs(), failed])).expect(1).stdout
    cli("compare", saved("a", runs()), saved("stopped", runs(), finished=None)).expect(3)
    cli("compare", saved("two", [*runs(), *runs(name="reduce")]), "a").expect(3)
    cli("compare", "two", "a", "--benchmark", "all_reduce_perf").expect(0)


def test_it_lists_what_differs(cli):
    saved("a", runs(), environment={"NCCL_ALGO": "Ring"})
    assert "NCCL_ALGO: Ring -> (not set)" in cli("compare", "a", saved("b", runs())).expect(0).stdout


def test_two_installs_of_one_record(cli):
    saved("two", [*runs("x-gompi-2024a"), *runs("x-gompi-2025b", time=slowed(1.2))])
    cli("compare", "two").expect(1)
    cli("compare", "two", "--a", "gompi/2025b").expect(0)
    cli("compare", "two", "two", "--a", "2024a", "--b", "2025b").expect(1)
    cli("compare", "two", "two").expect(0)
    assert "Choose one with --a" in cli("compare", "two", saved("other", runs("y"))).expect(2).stderr
    assert "x-gompi-2025b" in cli("compare", "two", "--a", "x-gompi-2025x").expect(2).stderr


def test_a_failed_install_is_not_lost_by_choosing_sides(cli):
    failed = [replace(run, status="failed", reason="it crashed", tables=()) for run in runs("new")]
    saved("three", [*runs("old"), *runs("newer"), *failed])
    cli("compare", "three", "--a", "old").expect(1)
    cli("compare", "three", "--a", "old", "--b", "newer").expect(0)
    cli("compare", "three", "--a", "old", "--b", "new").expect(1)


@pytest.mark.parametrize(
    "option",
    [
        ("--tolerance", "0.05"),
        ("--tolerance", "nan"),
        ("--tolerance", "100%"),
        ("--metric", "busbv"),
        ("--sizes", "9G"),
        ("--sizes", "big"),
        ("--benchmark", "osu_bw"),
    ],
)
def test_bad_options(cli, option):
    cli("compare", write(Path("a"), nccl_log()), "a", *option).expect(2)


@given(st.integers(0, 2**50), st.integers(0, 2**20))
def test_sizes_are_read_as_they_are_printed(number, more):
    assert read_sizes(f"{size_text(number)}:{size_text(number + more * 1024)}") == Sizes(number, number + more * 1024)


@given(st.text("0123456789.:-eE%KMGiB/s ", max_size=12))
def test_a_quantity_is_read_or_refused(text):
    for read, number in ((read_sizes, lambda s: s.low), (read_tolerance, float), (read_quantity, lambda q: q.number)):
        try:
            assert 0 <= number(read(text)) < math.inf
        except InputError as error:
            assert repr(text) in error.cause


def test_a_rounded_size_stands_for_the_one_that_was_asked_for():
    assert read_sizes("32M").among([16777120, 33554400, 67108800], ranks=10) == [33554400]
    assert read_sizes("64").among([8, 16, 32], ranks=8) == []


def test_a_repeat_that_died_is_not_passed_over(cli):
    log_folder("a"), log_folder("b")
    write(Path("b/5.log"), "")
    assert "5.log holds no table" in cli("compare", "a", "b").expect(3).stdout
    write(Path("b/5.log"), nccl_log(sizes=SIZES[:3]))
    assert "lack sizes" in cli("compare", "a", "b").expect(3).stdout


@pytest.mark.parametrize(("text", "code"), [("Segmentation fault (core dumped)\n", 1), ("", 3)])
def test_a_repeat_that_died_nameless_may_be_of_any_benchmark(cli, text, code):
    a, b = log_folder("a"), log_folder("b")
    write(Path("b/dead.log"), text)
    for more in ([], ["--benchmark", "all_reduce_perf"]):
        cli("compare", a, b, *more).expect(code)
