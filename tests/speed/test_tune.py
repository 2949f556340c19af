import runpy
from itertools import product
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import ROOT, write
from support.measured import runs, saved

SIZES = [2**power for power in range(10, 30)]


def sweep(time, nodes=(2,), noise=0.02, repeats=5, seed=1, **how):
    settings = [{}, *({"NCCL_ALGO": a, "NCCL_PROTO": p} for a, p in product(("Ring", "Tree"), ("LL", "Simple")))]
    for number, setting in product(nodes, settings):
        own = lambda size, n=number, s=setting: (20 + size / 1e5) * time(n, size, *s.values())  # noqa: E731
        shape = {"nodes": number, "ranks": 4 * number, "sizes": SIZES}
        yield from runs(setting=setting, time=own, noise=noise, repeats=repeats, seed=seed, **shape, **how)


def crossing(nodes, size, *setting):
    """Tree and LL win below 64 KiB, the default up to a size that grows with the nodes, and then Ring and Simple."""
    best = ("Tree", "LL") if size < 2**16 else ("Ring", "Simple") if size >= nodes * 2**21 else ()
    return 1 if not setting else 0.8 if setting == best else 1.1


def rules(path="nccl_tuner.conf"):
    return [line for line in Path(path).read_text().splitlines() if line and not line.startswith("#")]


@pytest.mark.parametrize("seed", range(3))
def test_it_recovers_the_crossovers(cli, seed):
    printed = cli("tune", saved("sweep", sweep(crossing, nodes=(2, 8), seed=seed))).expect(0).stdout
    assert rules() == [
        "allreduce,1024,65535,tree,ll,-1,2,8",
        "allreduce,4194304,536870912,ring,simple,-1,2,8",
        "allreduce,1024,65535,tree,ll,-1,8,32",
        "allreduce,16777216,536870912,ring,simple,-1,8,32",
    ]
    assert "64 KiB to 2 MiB" in printed


@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_noise_gives_no_rule(cli, noise):
    cli("tune", saved("sweep", sweep(lambda *_: 1, noise=noise))).expect(0)
    assert rules() == []
    assert runpy.run_path(ROOT / "ci/simulate.py")["rules_from_noise"](100, noise) <= 0.02


def test_a_sure_gain_within_the_tolerance_keeps_the_default(cli):
    saved("sweep", sweep(lambda nodes, size, *setting: 0.97 if setting else 1, noise=0.001))
    cli("tune", "sweep").expect(0)
    assert rules() == []
    cli("tune", "sweep", "--tolerance", "2%").expect(0)
    assert len(rules()) == 1


def test_it_writes_only_what_the_plugin_reads_right(cli):
    cli("tune", saved("gather", sweep(crossing, name="all_gather", install="é" * 300))).expect(0)
    assert rules() == ["allgather,4194304,536870912,ring,simple,-1,2,8"]
    assert max(map(len, Path("nccl_tuner.conf").read_bytes().splitlines())) < 255
    saved("alltoall", sweep(crossing, name="alltoall"))
    assert "No tuner file" in cli("tune", "alltoall").expect(0).stderr
    cli("tune", "alltoall", "--out", "other.conf").expect(2)


def test_what_it_refuses(cli):
    assert "--repeat 5" in cli("tune", saved("once", sweep(crossing, repeats=1))).expect(2).stderr
    assert "no sweep" in cli("tune", saved("plain", runs())).expect(2).stderr
    saved("two", [*sweep(crossing, install="one"), *sweep(crossing, install="other")])
    assert "--only" in cli("tune", "two").expect(2).stderr
    write(Path("nccl_tuner.conf"), "mine")
    cli("tune", "two", "--only", "other").expect(2)
    assert rules() == ["mine"]
    cli("tune", "two", "--only", "other", "--force").expect(0)


def test_a_setting_that_failed_once_is_never_chosen(cli):
    def spoiled(run):
        bad = run.repeat == 1 and run.setting == {"NCCL_ALGO": "Tree", "NCCL_PROTO": "LL"}
        return replace(run, status="failed") if bad else run

    cli("tune", saved("sweep", map(spoiled, sweep(crossing)))).expect(3)
    assert [rule.split(",")[3] for rule in rules()] == ["ring"]
    cli("tune", saved("stopped", sweep(crossing), finished=None)).expect(3)


def test_a_part_with_one_run_is_not_said_to_have_no_gain(cli):
    result = cli("tune", saved("sweep", [*sweep(crossing), *sweep(crossing, (4,), repeats=1)])).expect(3)
    tuned, _, gap = result.stdout.partition("Incomplete:")
    assert "2 nodes" in tuned
    assert "4 nodes" not in tuned
    assert "4 nodes" in gap
