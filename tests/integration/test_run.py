"""`run` with a real mpiexec: on the real OSU binaries, and on scripts that misbehave in their place."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import jsonschema
import psutil
import pytest
from support import ROOT, benchenv, causes, command, program, write
from support.logs import INFO, nccl, osu

GOOD = f"cat <<'END'\n{osu()}END"
HANG = 'setsid sleep 600 & echo $$ $! >>"$PIDS"; trap "" TERM; sleep 600'


@pytest.fixture
def scripted(tmp_path, mpiexec, monkeypatch):
    """Gives the arguments that run a script as osu_latency. As in OSU, only rank 0 prints."""
    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))

    def make(body, prefix="osu"):
        rank = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"
        program(tmp_path / prefix / "libexec/osu_latency", f"[ {rank} = 0 ] || exec >/dev/null\n{body}")
        return ["run", "--prefix", prefix, "--benchmark", "osu_latency", "--args", "-m 1:8 -c"]

    return make


def survivors():
    pids = list(map(int, Path("pids").read_text().split()))
    assert pids
    return [pid for pid in pids if psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE]


def test_real_osu_passes_and_its_script_repeats_the_run(mvapich):
    launcher = str(mvapich / "bin/mpiexec")
    chosen = ["--benchmark", "osu_latency", "--benchmark", "osu_allreduce"]
    result = benchenv("run", "--prefix", mvapich, "--mpiexec", launcher, *chosen, "--out", "here").expect(0)
    jsonschema.validate(result.record, json.loads((ROOT / "docs/record.schema.json").read_text()))
    latency, allreduce = result.record["runs"]
    assert latency["argv"][:3] == [launcher, "-n", "2"]
    assert [row["size"] for row in allreduce["tables"][0]["rows"]] == [2**n for n in range(2, 17)]
    assert all(row["valid"] for row in latency["tables"][0]["rows"])
    assert (result.record["builds"], result.record["installs"][0]["mpi"]) == ([], "MVAPICH 4.1")
    assert "run here, not built here" in (result.out / "report.md").read_text()
    again = subprocess.check_output(["bash", result.out / latency["script"]], env={"PATH": os.defpath}, text=True)
    assert "OSU MPI Latency Test" in again


def test_the_full_profile_accounts_for_every_binary(mvapich):
    result = benchenv("run", "--prefix", mvapich, "--profile", "full", "--timeout", "300").expect(3)
    runs = {run["benchmark"]: run for run in result.record["runs"]}
    assert set(runs) == {path.name for path in mvapich.glob("libexec/osu-micro-benchmarks/**/osu_*")}
    assert runs["osu_fop_latency"]["tables"][0]["validation"] == "passed"
    assert all(run["reason"].startswith("needs") for run in runs.values() if run["status"] == "skipped")


@pytest.mark.parametrize(
    ("benchmark", "args", "cause"),
    [
        ("osu_latency", "-m 1:16 -i 2 -x 1 -T all -z -c", None),
        ("osu_acc_latency", "-m 1:16 -i 2 -x 1 -T all", None),
        ("osu_allreduce", "-m 1:16 -i 2 -x 1 -T all", None),
        ("osu_reduce", "-m 1:16 -i 2 -x 1 -T mpi_char", None),
        ("osu_iallreduce", "-m 3:40 -i 2 -x 1 -f", None),
        ("osu_mbw_mr", "-m 1:4 -V", None),
        ("osu_barrier", "-i 2 -x 1 -f -z -c", None),
        ("osu_neighbor_alltoall", "-m 1:4 -i 2 -x 1 -c", None),
        ("osu_allreduce", "-m 1:2", "no-rows"),
        ("osu_bw", "-m 1:4 D D", "device-buffers-ignored"),
        ("osu_put_bw", "-c", "bad-option"),
    ],
)
def test_real_osu_with_other_options(cli, mvapich, benchmark, args, cause):
    ranks = 3 if "neighbor" in benchmark else 2
    result = cli("run", "--prefix", mvapich, "--benchmark", benchmark, "--args", args, "--ranks", ranks)
    assert causes(result.expect(1 if cause else 0).run)[:1] == ([cause] if cause else [])


def test_the_launcher_of_another_mpi_is_caught(cli, mvapich, mpiexec):
    result = cli("run", "--prefix", mvapich, "--mpiexec", mpiexec, "--benchmark", "osu_hello", "--timeout", "20")
    assert result.expect(1).run["status"] == "failed"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"{GOOD}\nsleep 0.5; exit 7", "exit-status"),
        (f"cat <<'END'\n{osu(sizes=(1, 2, 4))}END", "missing-sizes"),
        ("", "no-output"),
    ],
    ids=["exit-7", "stops-early", "silent"],
)
def test_a_misbehaving_benchmark_fails(cli, scripted, body, cause):
    result = cli(*scripted(body)).expect(1)
    assert (result.run["status"], causes(result.run)[0]) == ("failed", cause)
    assert f"log: benchenv-results/{result.run['log']}" in result.stdout
    assert cli("report", result.out, "--format", "junit").expect(1).stdout == (result.out / "junit.xml").read_text()


@pytest.mark.parametrize("launcher", ["system", "hydra"])
def test_a_hang_fails_and_leaves_no_process(cli, scripted, mvapich, mpiexec, launcher):
    chosen = mpiexec if launcher == "system" else mvapich / "bin/mpiexec"
    result = cli(*scripted(f"{GOOD}\n{HANG}"), "--timeout", "3", "--mpiexec", chosen).expect(1)
    assert causes(result.run)[0] == "hang"
    assert survivors() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_the_ranks_and_is_no_pass(scripted, number):
    args = scripted(f"if [ -e ran ]; then {HANG}; fi\n{GOOD}\nsleep 1; touch ran")
    with subprocess.Popen(command(*args, "--repeat", "3", "--allow-skips"), stdout=subprocess.DEVNULL) as child:
        while not Path("pids").exists() and child.poll() is None:
            time.sleep(0.05)
        assert "another benchenv" in benchenv(*args).expect(2).stderr
        child.send_signal(number)
    record = json.loads(Path("benchenv-results/record.json").read_text())
    assert (child.returncode, record["finished"], survivors()) == (3, None, [])
    assert [run["reason"] for run in record["runs"]] == ["", "interrupted", "not reached"]


def test_each_repeat_is_a_run_and_earlier_results_are_kept(cli, scripted):
    args = scripted(GOOD)
    first = cli(*args, "--repeat", "2").expect(0).record
    assert len({run["log"] for run in first["runs"]}) == 2
    result = cli(*args).expect(0)
    (kept,) = result.out.glob("previous/*/record.json")
    assert json.loads(kept.read_text()) == first
    assert (kept.parent / first["runs"][1]["log"]).exists()


def test_odd_paths_and_values_arrive_unchanged_and_secrets_are_not_published(cli, scripted, monkeypatch):
    value = "a 'b' $(touch hacked)"
    monkeypatch.setenv("DB_PASS", "hunter22")
    write(Path("benchenv.yaml"), json.dumps({"run": {"env": {"NCCL_X": value, "MY_TOKEN": "t0ps3cret"}}}))
    args = scripted('printf %s "$NCCL_X" >seen; echo "ERROR: $DB_PASS $MY_TOKEN"', prefix="my $(dir) 'x'")
    result = cli(*args).expect(1)
    assert Path("seen").read_text() == result.record["installs"][0]["environment"]["NCCL_X"] == value
    Path("seen").unlink()
    subprocess.run(["bash", result.out / result.run["script"]], env={**os.environ, "MY_TOKEN": "x"}, check=True)
    assert (Path("seen").read_text(), Path("hacked").exists()) == (value, False)
    assert result.run["reason"] == "ERROR: *** ***"
    for name in ("record.json", "report.md", "junit.xml", result.run["script"]):
        assert not any(secret in (result.out / name).read_text() for secret in ("hunter22", "t0ps3cret"))


def test_nccl_debug_output_goes_to_its_own_file_and_into_the_record(cli, tmp_path, mpiexec):
    debug = "${NCCL_DEBUG_FILE/.%h.%p/.node1.7}"
    lines = "\n".join(f"{INFO}{text}" for text in ("Using network IB", "Channel 00 : [send] via NET/IB/0/GDRDMA"))
    body = f"""[ "$NCCL_DEBUG" = INFO ] || exit 9
[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exit 0
echo '{lines}' >"{debug}"
[ -e fail ] && echo 'node1:7:7 [0] init.cc:1 NCCL WARN Duplicate GPU detected' >>"{debug}" && exit 3
cat <<'END'
{nccl()}END"""
    program(tmp_path / "tests/bin/all_reduce_perf", body)
    args = ("run", "--prefix", "tests", "--benchmark", "all_reduce_perf", "--args", "-b 8 -e 32 -f 2")
    result = cli(*args).expect(0)
    assert result.run["tables"][0]["network"]["gpudirect_rdma"] is True
    assert "Network: IB, with GPUDirect RDMA" in (result.out / "report.md").read_text()

    Path("fail").touch()
    result = cli(*args).expect(1)
    first = result.run["findings"][0]
    assert "Duplicate GPU" in (result.out / first["file"]).read_text().splitlines()[first["line"] - 1]
    for form in ("markdown", "junit", "easybuild", "json"):
        report = cli("report", result.out, "--format", form).stdout
        assert "duplicate-gpu" in report and "Give every rank a GPU of its own" in report


def test_a_sweep_of_an_mpi_setting_is_run_and_plotted(cli, mvapich):
    sweep = ["--sweep", "MPIR_CVAR_NOLOCAL=1", "--repeat", 3, "--args", "-m 1:4096 -i 200 -x 20"]
    record = cli("run", "--prefix", mvapich, "--benchmark", "osu_latency", *sweep).expect(0).record
    turns = [bool(run["setting"]) for run in sorted(record["runs"], key=lambda run: run["started"])]
    assert turns == [False, True, True, False, False, True]
    page = cli("report", "benchenv-results", "--format", "html", "--plots", "plots").expect(0).stdout
    assert "<title>MPIR_CVAR_NOLOCAL=1</title>" in page
    assert "MPIR_CVAR_NOLOCAL=1" in next(Path("plots").glob("*osu_latency*.svg")).read_text()
    assert "osu_latency, 2 ranks on 1 node" in cli("tune", "benchenv-results").expect(0).stdout
