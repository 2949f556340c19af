"""Thresholds and baselines."""

import json
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from support import shared, write
from support.measured import LATENCY, nccl_log, runs, saved, stand_in, usual


@pytest.fixture
def run(cli):
    def call(config="", *more):
        write(Path("benchenv.yaml"), f"run: {{args: '-m 1:8'}}\n{config}")
        return cli("run", *stand_in("osu", LATENCY), *more)

    return call


def threshold(keys):
    return f"thresholds:\n  - {{benchmark: osu_latency, {keys}}}\n"


@pytest.mark.parametrize(
    ("keys", "code", "said"),
    [
        ("size: 8, value: 80", 0, "latency at 8 B is 80 us over 1 run, at most 84 (80 plus 5%)"),
        ("size: 8, value: 0.077 ms", 0, "at most 80.85"),
        ("size: 8, value: 76", 1, "above 79.8"),
        ("size: 8, value: 76, tolerance: 10%", 0, "plus 10%"),
        ("size: 8, value: 800", 0, "at most 840"),
        ("size: '2:4', value: 30", 1, "the worst latency from 2 B to 4 B, at 4 B, is 40 us"),
        ("size: '2:4', value: 30, over: mean", 0, "the mean latency from 2 B to 4 B is 30 us"),
        ("value: 10, over: best", 0, "the best latency at all sizes, at 1 B, is 10 us"),
        ("metric: p99_latency, value: 10", 1, "the runs do not measure p99_latency"),
        ("value: 10 GB/s", 1, "latency is in us, not in GB/s"),
    ],
)
def test_a_threshold(run, keys, code, said):
    result = run(threshold(keys)).expect(code)
    assert said in result.stdout
    assert result.run["status"] == "passed"
    assert ET.parse(result.out / "junit.xml").getroot().get("failures") == str(code)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("metric: latancy, value: 1", "Did you mean 'latency'?"),
        ("metric: busbw, value: 1", "osu_latency does not measure busbw"),
        ("metric: latency, value: 1 GB/s", "latency is in us"),
        ("metric: gpu_power, value: 1", "no measure of speed"),
        ("size: 16, value: 1", "is not run at 16 B"),
        ("nodes: 2, value: 1", "no run matches this threshold's nodes"),
        ("ranks: 4, value: 1", "always has 2 ranks"),
        ("install: typo, value: 1", "unknown cell or install 'typo'"),
        ("size: '1:1M', value: 1", "is not run from 1 B to 1 MiB"),
        ("value: fast", "is not a value"),
        ("value: 0", "could never be missed"),
        ("value: 1, tolerance: 0.05", "is not a tolerance"),
    ],
)
def test_a_threshold_that_could_not_fail_is_refused_before_any_run(run, keys, said):
    result = run(threshold(keys)).expect(2)
    assert said in result.stderr
    assert "benchenv.yaml:3" in result.stderr
    assert not result.out.exists()


def test_only_options_may_leave_a_threshold_without_a_run(run, cli):
    other = "thresholds: {benchmark: osu_bw, value: 1}\n"
    assert "osu_bw on line 2 was not judged" in run(other).expect(0).record["notes"][0]
    write(
        Path("benchenv.yaml"),
        f"installs: {{prefix: osu, mpiexec: ./mpiexec}}\nrun: {{benchmarks: osu_latency}}\n{other}",
    )
    assert "no run matches" in cli("run").expect(2).stderr


def test_a_threshold_with_no_passed_run_is_not_met(cli):
    write(Path("benchenv.yaml"), threshold("value: 1000"))
    record = cli("run", *stand_in("osu", f"{LATENCY}\nexit 1"), "--args", "-m 1:8").expect(1).record
    assert [each["status"] for each in record["speed"]] == ["skipped"]


@pytest.mark.parametrize(("share", "code"), [(0.96, 0), (0.94, 1)])
def test_the_mean_of_ten_runs(cli, share, code):
    average = next(runs(repeats=1)).tables[0].avg_busbw
    saved("ten", [*runs(repeats=9), *runs(repeats=1, time=lambda size: usual(size) / (1 + 10 * (share - 1)))])
    write(
        Path("c.yaml"),
        f"thresholds: {{benchmark: all_reduce_perf, nodes: 2, metric: avg_busbw, value: {average} GB/s}}",
    )
    assert "over 10 runs" in cli("report", "ten", "-c", "c.yaml").expect(code).stdout


def test_later_runs_are_judged_against_a_baseline(run, cli):
    run("", "--repeat", 3).expect(0)
    assert "4 sizes, 3 runs" in cli("baseline", "benchenv-results").expect(0).stdout
    assert (
        '{"size": 8, "mean": 80.0, "min": 80.0, "max": 80.0, "spread": 0.0, "repeats": 3}'
        in Path("benchenv-baseline.json").read_text()
    )
    config = "baseline: benchenv-baseline.json"
    assert "fast enough: yes" in run(config).expect(0).stdout
    slow = run(config, "--env", "LATENCY=11").expect(1)
    assert "10% slower at 8 B" in slow.stdout
    assert "**FAILED**" in cli("report", slow.out, "--format", "easybuild").expect(1).stdout
    assert "LATENCY" in cli("compare", "benchenv-baseline.json", slow.out).expect(1).stdout
    assert "--force" in cli("baseline", slow.out).expect(2).stderr
    cli("baseline", slow.out, "--force").expect(0)
    run(config, "--env", "LATENCY=11").expect(0)


def test_a_baseline_is_keyed_by_the_hardware_and_keeps_other_keys(cli):
    cli("baseline", saved("gh200", runs()), "--out", "b.json").expect(0)
    saved("h100", runs(gpu="H100", time=lambda size: 2 * usual(size)))
    assert "the baseline has no result for" in cli("report", "h100", "--baseline", "b.json").expect(3).stdout
    cli("baseline", "h100", "--out", "b.json").expect(0)
    for folder in ("gh200", "h100"):
        cli("report", folder, "--baseline", "b.json").expect(0)
        cli("compare", "b.json", folder).expect(0)
    cli("report", saved("larger", runs(sizes=[2**30, 2**31])), "--baseline", "b.json").expect(3)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda text: text.replace('"baseline_format": 1', '"baseline_format": 2'), "Upgrade benchenv"),
        (lambda text: text[:-40], "not a benchenv baseline"),
        (lambda text: text.replace('"ranks"', '"rank"'), "unknown field `rank`"),
        (lambda text: text.replace('"repeats": 1', '"repeats": 0'), "repeats"),
        (lambda text: text.replace('"size": 4096', '"size": 1024'), "one twice"),
    ],
)
def test_a_damaged_baseline_is_refused_and_kept(cli, edit, said):
    cli("baseline", write(Path("a.log"), nccl_log()), "--out", "b.json").expect(0)
    text = write(Path("b.json"), edit(Path("b.json").read_text())).read_text()
    assert said in cli("compare", "b.json", "a.log").expect(2).stderr
    cli("baseline", "a.log", "--out", "b.json").expect(2)
    assert Path("b.json").read_text() == text


def test_published_figures_are_advice(cli):
    log = shared("corpus/nccl-allreduce-gh200-2node-slingshot-disabled.log")
    advice = json.loads(cli("report", log, "--format", "json").expect(0).stdout)["advice"]
    assert [(each["kind"], each["busbw"]) for each in advice] == [
        ("link limit", 100),
        ("reference", 122.6),
        ("reference", 150),
    ]
    assert [each["measured"] for each in advice] == [None, 5.43, None]
    assert "all_reduce_perf here: 5.43 GB/s, 4% of it" in cli("report", log).stdout


@pytest.mark.parametrize(
    ("gpu", "ranks", "known"),
    [("NVIDIA H200", 8, True), ("NVIDIA GH200", 8, False), ("NVIDIA H200", 4, False), ("NVIDIA H200 NVL", 8, False)],
)
def test_advice_needs_the_same_hardware(cli, gpu, ranks, known):
    log = write(Path("a.log"), nccl_log(gpu=gpu, ranks=ranks, nodes=1))
    assert ("Advice" in cli("report", log).expect(0).stdout) == known


def test_fewer_sizes_than_the_baseline_has(cli):
    cli("baseline", saved("whole", runs()), "--out", "b.json").expect(0)
    cli("compare", "b.json", write(Path("cut.log"), nccl_log(sizes=[1024]))).expect(3)
    assert "10 more in the baseline" in cli("compare", "b.json", saved("few", runs(sizes=[1024]))).expect(0).stdout
    slow = saved("slow", runs(sizes=[1024], time=lambda size: 60))
    assert "times slower" in cli("baseline", slow, "--out", "b.json").expect(0).stdout
    assert "faster at 1 of 11 sizes" in cli("compare", "b.json", "whole").expect(0).stdout
    cli("report", "whole", "--baseline", "b.json", "--out", "b.json").expect(2)
