"""The ways a job ends, and the ways benchenv does, on a real Slurm without accounting."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import command, write
from support.cluster import GOOD, block, control, outcomes, queue, record, scripted, slurm, until
from support.smi import nvidia_smi

pytestmark = pytest.mark.usefixtures("cluster")


@pytest.fixture
def start():
    children = []

    def begin(*args):
        children.append(subprocess.Popen(command(*args), stdout=subprocess.DEVNULL))
        return children[-1]

    yield begin
    for child in children:
        child.kill()
        child.wait()


@pytest.fixture
def gated(tmp_path):
    """Each run notes its start. The second waits for the file `go`."""
    count = f'cd {tmp_path}; echo $SLURM_JOB_ID >>starts; [ "$(wc -l <starts)" != 2 ] ||'
    count += " until [ -e go ]; do sleep 0.1; done"
    return [*scripted(f'if [ "$SLURM_PROCID" = 0 ]; then {count}; fi\n{GOOD}'), "--repeat", "3"]


def starts():
    return Path("starts").read_text().split() if Path("starts").exists() else []


@pytest.mark.parametrize(
    ("options", "cause", "words"),
    [
        (["--nodes", "1", "--slurm-option=--mem=9G"], "job-refused", "Memory specification can not be satisfied"),
        (["--nodes", "2", "--partition", "single"], "job-cannot-start", "can never start: Partition"),
        (["--nodes", "1", "--slurm-option=--begin=now+1hour", "--queue-timeout", "1"], "queue-timeout", "BeginTime"),
    ],
)
def test_a_job_that_does_not_start_is_no_pass(cli, options, cause, words):
    run = cli(*scripted(GOOD), *options, "--allow-skips").expect(3).run
    assert (outcomes([run]), words in run["reason"], queue()) == ([("skipped", cause)], True, [])


def test_cancelled_while_pending(start):
    blocker = block()
    child = start(*scripted(GOOD), "--nodes", "1")
    slurm("scancel", *until(lambda: queue("--states=pending")))
    assert (child.wait(60), outcomes(record()["runs"]), queue()) == (3, [("skipped", "job-cancelled")], [blocker])
    assert "before it started" in record()["runs"][0]["reason"]


def test_cancelled_while_running_and_then_resumed(start, gated, cli):
    child = start(*gated, "--nodes", "2")
    until(lambda: len(starts()) == 2)
    slurm("scancel", starts()[0])
    assert child.wait(60) == 3
    assert outcomes(record()["runs"]) == [("passed",), ("skipped", "job-cancelled"), ("skipped", "job-cancelled")]
    assert (outcomes(cli("run", "--resume").expect(0).record["runs"]), len(starts())) == ([("passed",)] * 3, 4)


def test_a_killed_node(start, gated, cluster):
    child = start(*gated, "--nodes", "2")
    until(lambda: len(starts()) == 2)
    control("kill", cluster, "n2")
    assert child.wait(120) == 1
    assert outcomes(record()["runs"]) == [("passed",), ("failed", "node-failure"), ("skipped", "node-failure")]


def test_a_controller_that_is_briefly_away_changes_nothing(gated, cluster):
    with subprocess.Popen(command(*gated, "--nodes", "1"), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        try:
            until(lambda: len(starts()) == 2)
            # Slurm saves its state a moment after a change.
            until(lambda: b"benchenv-" in Path(cluster, "state/job_state").read_bytes())
            slurm("scontrol", "shutdown", "slurmctld")
            assert any(b"waiting for Slurm" in line for line in child.stderr)
            # The third run is launched, and refused, while the controller is away.
            Path("go").touch()
            until(lambda: any("Unable to contact" in log.read_text() for log in Path().glob("*/logs/*/*.3.log")))
        finally:
            control("revive", cluster)
            Path("go").touch()
        child.communicate()
    assert (child.returncode, len(starts())) == (0, 3)


def test_ctrl_c_cancels_our_jobs_and_no_others(start, gated):
    other = slurm("sbatch", "--parsable", "--job-name=benchenv-other", "--output=/dev/null", "--wrap=sleep 600")
    child = start(*gated, "--nodes", "1,2", "--max-jobs", "1")
    until(lambda: len(starts()) == 2)
    assert len(queue()) == 2
    child.send_signal(signal.SIGINT)
    child.send_signal(signal.SIGTERM)
    assert (child.wait(60), record()["finished"], queue("--states=pending,running")) == (3, None, [other])
    assert [run["reason"] for run in record()["runs"]] == ["", "interrupted", "interrupted", *["not reached"] * 3]


def test_detach_then_collect(cli, tmp_path, monkeypatch):
    blocker = block()
    args = [*scripted(GOOD), "--max-jobs", "1"]
    result = cli(*args, "--detach").expect(3)
    assert (
        "2 jobs not collected yet" in result.stdout and "benchenv run --resume --out benchenv-results" in result.stdout
    )
    assert "afterany" in slurm("squeue", "--noheader", "--format=%E")
    assert "still in the queue" in cli(*args).expect(2).stderr
    assert "What differs: the run options" in cli(*args, "--resume", "--repeat", "2").expect(2).stderr
    cli("run", "--resume", "--detach").expect(3)
    slurm("scancel", blocker)
    until(lambda: not queue())
    monkeypatch.chdir("/")
    collected = cli("run", "--resume", "--out", result.out).expect(0)
    assert "submitted" not in collected.stderr
    assert [run["job"] for run in collected.record["runs"]] == [job["id"] for job in collected.record["jobs"]]


def test_resume_after_sigkill_repeats_no_run_and_loses_none(start, gated):
    args = [*gated, "--nodes", "1,2", "--max-jobs", "1"]
    child = start(*args)
    until(lambda: len(starts()) == 2)
    child.kill()
    child.wait()
    (running,) = queue()
    again = start(*args, "--resume")
    Path("go").touch()
    assert again.wait(120) == 0
    assert (starts()[:3], len(starts())) == ([running] * 3, 6)
    assert [run["job"] for run in record()["runs"]] == starts()


def test_a_job_whose_number_was_never_stored_is_found_by_name(cli):
    blocker = block()
    cli(*scripted(GOOD), "--nodes", "1", "--detach").expect(3)
    (job,) = queue("--states=pending")
    (state,) = Path().glob("benchenv-results/jobs/*/state.json")
    state.write_text(state.read_text().replace(f'"id":"{job}"', '"id":null'))
    cli("run", "--resume", "--detach").expect(3)
    assert queue("--states=pending") == [job]
    slurm("scancel", blocker)
    assert cli("run", "--resume").expect(0).run["job"] == job


def test_a_job_whose_set_up_fails_on_the_node_fails_all_its_runs(cli, tmp_path, monkeypatch):
    module = 'if os.getenv("SLURMD_NODENAME") then LmodError("not here") end\n'
    write(Path("modules/osu/1.lua"), f'{module}prepend_path("PATH", "{tmp_path}/install/bin")')
    monkeypatch.setenv("MODULEPATH", str(tmp_path / "modules"))
    args = ["run", "--module", "osu/1", *scripted(GOOD)[3:], "--nodes", "1", "--repeat", "2"]
    assert outcomes(cli(*args).expect(1).record["runs"]) == [("failed", "job-failed")] * 2


def test_ecc_errors_fail_a_run_that_is_interrupted(cli, start, tmp_path, monkeypatch):
    nvidia_smi(tmp_path / "bin", f"0, $(cat {tmp_path}/ecc 2>/dev/null || echo 0), 0x1")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    child = start(*scripted(f"echo 4 >{tmp_path}/ecc; sleep 100", "all_reduce_perf", "-b 8 -e 32"), "--nodes", "1")
    until(lambda: any(", 4, 0x1" in file.read_text().rpartition("sampled")[0] for file in Path().rglob("nodes.*.txt")))
    child.terminate()
    assert child.wait(60) == 1
    assert outcomes([cli("run", "--resume").expect(1).run]) == [("failed", "ecc-uncorrected")]


def test_resuming_from_outside_waits_for_the_script_in_an_allocation(cli, gated, start, tmp_path):
    holder = ["salloc", "--nodes=1", "--ntasks=2", "bash", "-c", '"$@" & echo $! >pid; read -r', "-"]
    with subprocess.Popen([*holder, *command(*gated, "--nodes", "1")], stdin=subprocess.PIPE):
        until(lambda: len(starts()) == 2)
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        child = start("run", "--resume")
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(4)
        Path("go").touch()
        assert (child.wait(60), len(starts())) == (0, 3)
