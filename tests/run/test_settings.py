"""Sweeps, turns, fabric presets and tuners."""

import dataclasses
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import causes, write
from support.logs import GPU_HOST, INFO, judge, nccl, spec
from support.measured import LATENCY, stand_in

from benchenv.catalog.fabrics import load_fabrics
from benchenv.config import RunOptions
from benchenv.plan.environment import preset

ARGS = ("--args", "-m 1:8")


def test_installs_and_settings_take_turns(cli):
    for name in "ab":
        both = stand_in(name, f'echo -n "{name}${{X-}} " >>order\n{LATENCY}')
    result = cli("run", "--prefix", "a", *both, *ARGS, "--repeat", 3, "--sweep", "X=1").expect(0)
    assert Path("order").read_text() == "a a1 b b1 b1 b a1 a a a1 b b1 "
    assert len({run["log"] for run in result.record["runs"]}) == 12
    Path("order").unlink()
    cli("run", "--prefix", "a", *both, *ARGS, "--repeat", 2, "--no-interleave").expect(0)
    assert Path("order").read_text() == "a a b b "


def test_a_sweeps_values_reach_the_program_as_they_are(cli):
    values = ["a,b", "a b", "a-b", "$(touch pwned) '\"", "x" * 300]
    record = (
        cli("run", *stand_in("a", f'echo "${{X-}}" >>seen\n{LATENCY}'), *ARGS, "--sweep", f"X={'|'.join(values)}")
        .expect(0)
        .record
    )
    assert Path("seen").read_text().splitlines() == ["", *values]
    assert [run["setting"] for run in record["runs"]] == [{}, *({"X": value} for value in values)]
    assert not Path("pwned").exists()


def test_a_sweep_is_held_to_no_threshold(cli):
    write(Path("benchenv.yaml"), "run: {sweep: {LATENCY: 20}}\nthresholds: {benchmark: osu_latency, value: 80}")
    assert len(cli("run", *stand_in("a", LATENCY), *ARGS).expect(0).record["speed"]) == 1
    cli("compare", "benchenv-results").expect(1)
    cli("compare", "benchenv-results", "--a", "latency=20").expect(0)


@pytest.mark.parametrize(
    "option",
    [
        ("--sweep", "X"),
        ("--sweep", "X="),
        ("--sweep", "1X=2"),
        ("--sweep", "MY_TOKEN=a,b"),
        ("--sweep", "X=" + ",".join(map(str, range(1001)))),
        ("--fabric", "slingshoot"),
        ("--tuner-config", "mpiexec"),
        ("--tuner", "x.so", "--tuner-config", "absent"),
    ],
)
def test_bad_settings(cli, option):
    assert not cli("run", *stand_in("a", LATENCY), *option).expect(2).out.exists()


def settings(name, library="nccl", nodes=2, versions=None, given=None, **options):
    return preset(load_fabrics()[name], library, nodes, versions or {}, given or {}, RunOptions(**options))


def test_a_preset_depends_on_the_library_its_version_and_the_nodes():
    assert settings("slingshot-cscs").env["NCCL_NET"] == "AWS Libfabric"
    assert "NCCL_NET" not in settings("slingshot", nodes=1).env
    assert settings("slingshot", "rccl").env.keys() - settings("slingshot").env.keys() >= {"NCCL_NET_FORCE_FLUSH"}
    protocols = [settings("slingshot-cscs", versions={"nccl": v}).env.get("NCCL_PROTO") for v in ("2.26.6", "2.27.7")]
    assert protocols == [None, "^LL128"]
    assert "the version is not known" in settings("efa").notes[0]
    assert settings("efa", versions={"aws-ofi-nccl": "1.6.0"}).env == {"FI_EFA_USE_DEVICE_RDMA": "1"}
    assert "NCCL_IB_GID_INDEX" in settings("roce", versions={"nccl": "2.20.5"}).notes[-1]


def test_the_site_has_the_last_word(cli, monkeypatch):
    write(
        Path("site/fabrics.yaml"),
        "fabrics: {name: slingshot, extends: slingshot,"
        " settings: {source: ours, date: 2026-01, env: {FI_CXI_DEFAULT_CQ_SIZE: 7}}}",
    )
    write(
        Path("benchenv.yaml"),
        "site: {overlay: site}\nrun: {fabric: Slingshot, unset: FI_MR_CACHE_MONITOR, env: {NCCL_CROSS_NIC: 0}}",
    )
    monkeypatch.setenv("NCCL_NET_GDR_LEVEL", "SYS")
    monkeypatch.setenv(
        "NCCL_CONF_FILE", str(write(Path("nccl.conf").absolute(), "# ours\nNCCL_BUFFSIZE=8\nNCCL_TOKEN=hunter2\n"))
    )
    body = f"env >seen\ncat <<'END'\n{nccl()}END"
    record = cli("run", *stand_in("a", body, "all_reduce_perf"), "--args", "-b 8 -e 32 -f 2").expect(0).record
    seen = dict(line.partition("=")[::2] for line in Path("seen").read_text().splitlines())
    names = (
        "FI_CXI_DEFAULT_CQ_SIZE",
        "FI_CXI_DISABLE_HOST_REGISTER",
        "FI_MR_CACHE_MONITOR",
        "NCCL_CROSS_NIC",
        "NCCL_NET_GDR_LEVEL",
    )
    recorded = record["installs"][0]["environment"] | record["runs"][0]["environment"]
    assert [seen.get(name) for name in names] == [recorded.get(name) for name in names] == ["7", "1", None, "0", "SYS"]
    assert record["nodes"][0]["nccl_conf"] == {"NCCL_BUFFSIZE": "8"}
    assert "ours (2026-01)" in record["fabric"]
    assert cli("run", *stand_in("b", LATENCY), *ARGS).expect(0).run["environment"] == {}


@pytest.mark.parametrize(("network", "state"), [("RCCL-ANP", "passed"), ("IB-CAST", "passed"), ("Libfabric", "failed")])
def test_a_preset_can_accept_several_networks(network, state):
    run = spec(
        "all_reduce_perf",
        "-b 8 -e 32 -f 2",
        "nccl-tests",
        "cuda",
        GPU_HOST,
        transport=" or ".join(load_fabrics()["pollara"].transport),
    )
    run = dataclasses.replace(run, resources=replace(run.resources, nodes=2))
    checks = judge(run, f"{INFO}Using network {network}\n{nccl()}").checks
    assert {check.name: check.state for check in checks}["transport"] == state


USING = "TUNER/Plugin: Using Example (v5)"
LOADED = "TUNER/ExamplePlugin: Loaded 2 tuning configurations from /x"
APPLIED = "TUNER/ExamplePlugin: Applied config for collType=allreduce, bytes=8"


@pytest.mark.parametrize(
    ("always", "tuning", "states"),
    [
        ([USING], [LOADED, APPLIED], ["passed", "passed"]),
        ([USING], [LOADED], ["unconfirmed", "passed"]),
        ([USING], ["TUNER/ExamplePlugin: Config file /x not found, using defaults"], ["failed", "passed"]),
        ([USING], [LOADED.replace("2", "0")], ["failed", "passed"]),
        (["TUNER/Plugin: Using internal tuner plugin."], [], ["failed", "failed"]),
        (["TUNER/Plugin: Using nccl_ofi_tuner (v3)"], [], ["failed", "failed"]),
        ([], [], ["failed", "failed"]),
    ],
)
def test_the_log_must_show_that_the_tuner_was_used(cli, always, tuning, states):
    say = lambda lines: "".join(f"echo '{INFO}{line}' >>\"$NCCL_DEBUG_FILE\"\n" for line in lines)  # noqa: E731
    body = f'[ "$NCCL_TUNER_PLUGIN" = t.so ] && [ -f "$NCCL_TUNER_CONFIG_FILE" ] || exit 9\n{say(always)}'
    body += f"if [[ $NCCL_DEBUG_SUBSYS = *TUNING* ]]; then :\n{say(tuning)}fi\ncat <<'END'\n{nccl()}END"
    options = ["--args", "-b 8 -e 32 -f 2", "--tuner", "t.so", "--tuner-config", write(Path("t.conf"), "")]
    found = cli("run", *stand_in("a", body, "all_reduce_perf"), *options).expect(int("failed" in states)).record["runs"]
    assert [check["state"] for run in found for check in run["checks"] if check["name"] == "tuner"] == states
    assert [run["timed"] for run in found] == [False, True]
    assert ("tuner-not-used" in causes(found[0])) == ("failed" in states)
