"""The endings that the test cluster cannot give, or only after minutes. Slurm's commands are imitated here."""

import os
from pathlib import Path

import pytest
from support import program, write
from support.cluster import GOOD, outcomes, scripted

from benchenv.schedulers.slurm import queue


@pytest.fixture
def imitate(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setattr(queue, "_FIRST_POLL_SECONDS", 0.01)

    def make(squeue="", sacct="exit 1", notice="", started=True):
        program(Path("bin/sinfo"), "echo 'n1|gpu*|64|gpu:a100:4(S:0-1),shard:8|mixed|1-00:00:00|ib'")
        sbatch = """for word; do case $word in --job-name=*) name=${word#*=} ;; --chdir=*) job=${word#*=} ;; esac; done
echo "$name" >name; echo '7;cluster'\n"""
        sbatch += f'mkdir "$job/started.$name"; echo "{notice}" >"$job/job.log"' * started
        for name, body in {"sbatch": sbatch, "squeue": squeue, "sacct": sacct, "srun": "", "scancel": ""}.items():
            program(Path("bin", name), body)
        return [*scripted(GOOD), "--repeat", "2"]

    return make


@pytest.mark.parametrize("source", ["squeue", "sacct", "notice"])
@pytest.mark.parametrize(
    ("state", "notice", "first", "cause"),
    [
        ("TIMEOUT", "*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***", "failed", "time-limit"),
        ("OUT_OF_MEMORY", "Detected 1 oom_kill event in StepId=7.batch.", "failed", "host-out-of-memory"),
        ("NODE_FAIL", "*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO NODE FAILURE", "failed", "node-failure"),
        (
            "PREEMPTED",
            "*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO PREEMPTION ***",
            "skipped",
            "job-cancelled",
        ),
        ("CANCELLED by 1000", "*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 ***", "skipped", "job-cancelled"),
    ],
)
def test_with_the_controller_with_accounting_and_with_neither(cli, imitate, source, state, notice, first, cause):
    args = imitate(**{source: notice if source == "notice" else f'echo "$(cat name)|7|{state}"'})
    runs = cli(*args).expect(1 if first == "failed" else 3).record["runs"]
    assert outcomes(runs) == [(first, cause), ("skipped", cause)]


def test_a_job_that_left_no_trace_is_no_pass(cli, imitate):
    assert outcomes(cli(*imitate(started=False)).expect(3).record["runs"]) == [("skipped", "job-lost")] * 2


def test_slurms_word_for_success_is_no_evidence(cli, imitate, monkeypatch):
    monkeypatch.setattr(queue, "_LAG_SECONDS", 0.1)
    result = cli(*imitate('echo "$(cat name)|7|COMPLETED|None"', started=False)).expect(1)
    assert "may not share" in result.record["runs"][0]["reason"]


def test_a_controller_that_stays_away_leaves_the_jobs_for_later(cli, imitate):
    write(Path("benchenv.yaml"), "slurm: {controller_timeout: 0.3}")
    result = cli(*imitate("echo 'Unable to contact slurm controller (connect failure)' >&2; exit 1")).expect(3)
    assert (result.record["finished"], result.record["jobs"][0]["state"]) == (None, "SUBMITTED")


def test_all_jobs_are_polled_with_one_call(cli, imitate):
    args = imitate('echo "$*" >>calls; for n in $(tr , " " <<<"${5#*=}"); do echo "$n|7|CANCELLED|None"; done')
    cli(*args, "--nodes", "1,2,3").expect(3)
    (call,) = Path("calls").read_text().splitlines()
    assert call.count("benchenv-") == 3


def test_the_launch_lines_of_containers(cli, imitate, tmp_path):
    imitate()
    common = ("run", "--suite", "nccl-tests", "--benchmark", "all_reduce_perf", "--mount", "/data:/in:ro", "--dry-run")
    mounts = f"/data:/in:ro,{tmp_path}/benchenv-results:{tmp_path}/benchenv-results"
    script = cli(*common, "--image", "registry.example#team/tests:1", "--pmi", "pmix").expect(0).stdout
    assert f"'--container-image=registry.example#team/tests:1' --container-mounts={mounts} bash" in script
    assert "#SBATCH --gpus-per-node=4" in script and "srun --mpi=pmix --nodes=1 --ntasks=4" in script
    script = cli(*common, "--image", write(tmp_path / "t.sif", ""), "--scheduler", "slurm", "--task-per", "node").stdout
    assert f"exec --no-eval --nv --bind {mounts} {tmp_path}/t.sif bash" in script
    assert "--ntasks=1 " in script and " -g 4 " in script
    assert "cannot be mounted" in cli(*common, "--image", "x", "--mount", "/a,b").expect(2).stderr
    assert "would be downloaded" in cli(*common[:-1], "--image", "x", "--offline").expect(2).stderr
