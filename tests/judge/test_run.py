import re

import pytest
from hypothesis import given, strategies as st
from support import shared
from support.logs import GPU_HOST, judge, nccl, osu, spec

LATENCY = spec("osu_latency", "-m 1:8 -c")
ON_GPU = {"suite": "nccl-tests", "accel": "cuda", "host": GPU_HOST}
NCCL = spec("all_reduce_perf", "-b 8 -e 32 -f 2", **ON_GPU)
HELLO = "# OSU MPI Hello World Test v7.5\nThis is a test with {} processes\n"
GOOD_REFERENCES = [
    ("osu-bw-cuda-v7.5-gh200-slingshot", spec("osu_bw", "-c D D")),
    ("osu-run-iallreduce-full", spec("osu_iallreduce", "-m 4:32 -f")),
    ("osu-run-mbw-mr-vary-window", spec("osu_mbw_mr", "-m 8:32 -V")),
    ("osu-run-latency-alltypes", spec("osu_latency", "-m 1:16 -T all")),
    ("rccl-allreduce-mi300x-1node", spec("all_reduce_perf", "-b 8 -e 8G -f 2", "rccl-tests", ranks=8)),
]


def states(judgement):
    return {check.name: check.state for check in judgement.checks}


@pytest.mark.parametrize(
    ("run", "text"),
    [
        (LATENCY, osu()),
        (LATENCY, osu(sizes=(0, 1, 2, 4, 8))),
        (spec("osu_allreduce", "-m 1:8 -c"), osu((4, 8), "MPI Allreduce Latency", "MPI_INT")),
        (spec("osu_latency", "-m 1:8 -c D D"), osu(title="MPI-CUDA Latency")),
        (spec("osu_hello"), HELLO.format(2)),
        (NCCL, nccl()),
        (NCCL, nccl(sizes=(0, 0, 32))),
        (spec("all_reduce_perf", "-b 8 -e 16 -f 2 -d all", **ON_GPU), nccl(sizes=(8, 16, 8, 16))),
    ],
)
def test_good_output_passes(run, text):
    judgement = judge(run, text)
    assert (judgement.status, judgement.findings) == ("passed", ())


@pytest.mark.parametrize(
    ("run", "text", "cause"),
    [
        (LATENCY, "", "no-output"),
        (LATENCY, "all good\n", "no-output"),
        (LATENCY, osu(sizes=()), "no-rows"),
        (LATENCY, osu(sizes=(1, 2, 4)), "missing-sizes"),
        (LATENCY, osu(sizes=(1, 4, 8)), "missing-sizes"),
        (LATENCY, osu(sizes=(1, 1, 2, 2, 4, 4, 8, 8)), "unreadable-line"),
        (LATENCY, osu(sizes=(1, 2, 4, 8, 16)), "missing-sizes"),
        (LATENCY, osu().replace("4.25", "-nan"), "no-measurement"),
        (LATENCY, osu(validation="Fail"), "wrong-results"),
        (LATENCY, osu(validation=""), "validation-off"),
        (LATENCY, osu() + "FAILED: 1 of the 1 combinations failed.\n", "wrong-results"),
        (LATENCY, osu() + "[node1:7] Signal: Segmentation fault (11)\n", "crash"),
        (LATENCY, osu() + "ERROR: radius too large. Aborting!\n", "unknown"),
        (
            LATENCY,
            osu() + "[17.1] [n:1 :0] ib.c:171 UCX  ERROR Transport retry count exceeded\n",
            "ib-transport-timeout",
        ),
        (LATENCY, osu() + "[node1:123] *** An error occurred in MPI_Finalize\n", "unknown"),
        (LATENCY, osu() + "double free or corruption (!prev)\n", "crash"),
        (LATENCY, osu(sizes=()) + "".join(f"{size} 0.00 Pass\n" for size in (1, 2, 4, 8)), "no-measurement"),
        (LATENCY, osu(title="MPI Allreduce Latency"), "wrong-program"),
        (LATENCY, osu() + osu(), "independent-single-rank-runs"),
        (LATENCY, nccl(), "wrong-program"),
        (LATENCY, osu().replace("Avg Latency(us)", "Bandwidth (MB/s)"), "wrong-program"),
        (spec("osu_latency", "-m 1:8 -c -T all"), osu(), "incomplete"),
        (spec("osu_latency", "-m 1:8 -c D D"), osu(), "device-buffers-ignored"),
        (spec("osu_latency", "-m 1:8 -c -d rocm D D"), osu(title="MPI-CUDA Latency"), "device-buffers-ignored"),
        (spec("osu_hello"), HELLO.format(1) * 2, "independent-single-rank-runs"),
        (spec("osu_hello"), HELLO.format(3), "wrong-rank-count"),
        (spec("osu_hello"), HELLO.splitlines()[0] + "\n", "no-rows"),
        (NCCL, nccl(wrong="3"), "wrong-results"),
        (NCCL, nccl(footer="2 FAILED"), "wrong-results"),
        (NCCL, nccl(wrong="N/A"), "validation-off"),
        (NCCL, nccl(sizes=(8, 16)), "missing-sizes"),
        (NCCL, nccl(ranks=(0,)) * 2, "independent-single-rank-runs"),
        (NCCL, nccl(ranks=()), "wrong-rank-count"),
        (NCCL, nccl().replace("node1 device  1", "node2 device  1"), "wrong-hosts"),
    ],
)
def test_exit_0_does_not_save_bad_output(run, text, cause):
    judgement = judge(run, text)
    assert judgement.status == "failed"
    assert cause in [finding.cause for finding in judgement.findings]
    assert "failed" in states(judgement).values()


@pytest.mark.parametrize(
    "line",
    [
        "ucp.c:1 UCX  WARN  network device 'mlx5_0:1' is not available",
        "ERROR: ld.so: object 'x.so' from LD_PRELOAD cannot be preloaded (cannot open shared object file): ignored.",
    ],
)
def test_a_warning_is_kept_and_does_not_fail_the_run(line):
    judgement = judge(LATENCY, f"{line}\n{osu()}")
    assert (judgement.status, [(each.severity, each.evidence) for each in judgement.findings]) == (
        "passed",
        [("warning", line)],
    )


def test_the_programs_own_message_comes_before_the_launchers():
    assert judge(LATENCY, "MPI_ABORT was invoked on rank 1\nERROR: no GPU\n", 1).reason == "ERROR: no GPU"


def test_evidence_is_never_cut_inside_a_word():
    assert "hunter" not in judge(LATENCY, f"{'0' * 190} hunter2hunter2\n").reason


def test_good_output_does_not_save_a_bad_end():
    assert judge(LATENCY, osu(), 7).reason == "exit status 7"
    assert judge(LATENCY, osu(), -11).reason == "killed by SIGSEGV"
    assert judge(LATENCY, osu(), 0, "time limit").findings[0].cause == "hang"


@pytest.mark.parametrize(("run", "text"), [(LATENCY, osu()), (NCCL, nccl())], ids=["osu", "nccl"])
def test_a_log_cut_anywhere_fails(run, text):
    assert {judge(run, text[:length]).status for length in range(len(text) - 1)} == {"failed"}


@given(st.data())
def test_a_reference_log_cut_before_the_end_of_its_last_row_fails(data):
    name, run = data.draw(st.sampled_from(GOOD_REFERENCES))
    text = shared(f"corpus/{name}.log").read_text()
    end = list(re.finditer(r"(?m)^ *\d+ .*\S", text))[-1].end()
    assert judge(run, text).status == "passed"
    assert judge(run, text[: end - data.draw(st.integers(1, 30) | st.integers(1, end))]).status == "failed"


def test_a_sweep_that_memory_cut_short_fails_by_name():
    text = nccl(sizes=(8, 16)).replace("#\n#  ", "# Reducing maxBytes to 20 due to memory limitation\n#\n#  ")
    assert [each.cause for each in judge(NCCL, text).findings] == ["sweep-cut-by-memory"]


def test_the_root_cause_comes_before_the_time_limit():
    text = osu(sizes=()) + "ib_mlx5_log.c:1 Transport retry count exceeded on mlx5_0\nKilled\n"
    causes = [each.cause for each in judge(LATENCY, text, -15, "time limit").findings]
    assert causes[:3] == ["ib-transport-timeout", "hang", "killed"]


def test_what_the_output_cannot_show_is_unconfirmed():
    judgement = judge(spec("osu_bcast", "-m 1:8"), osu(title="MPI Broadcast Latency", validation=""))
    assert judgement.status == "passed"
    assert {name for name, state in states(judgement).items() if state == "unconfirmed"} == {
        "ranks",
        "hosts",
        "validation",
    }


def test_one_gpu_does_not_prove_communication():
    judgement = judge(spec("all_reduce_perf", "-b 8 -e 32 -f 2", ranks=1, **ON_GPU), nccl(ranks=(0,)))
    assert (judgement.status, states(judgement)["communication"]) == ("passed", "unconfirmed")


@pytest.mark.parametrize(
    ("log", "run", "status"),
    [
        ("corpus/osu-bw-cuda-v7.5-gh200-slingshot", spec("osu_bw", "-c D D"), "passed"),
        ("corpus/osu-run-bw-device-args-ignored", spec("osu_bw", "-m 8:32 D D"), "failed"),
        ("corpus/osu-run-fop-validate-failed-exit0", spec("osu_fop_latency"), "failed"),
        ("corpus/osu-run-alltoall-killed", spec("osu_alltoall", ""), "failed"),
        (
            "corpus/rccl-allreduce-mi300x-1node",
            spec("all_reduce_perf", "-b 8 -e 8G -f 2", "rccl-tests", ranks=8),
            "passed",
        ),
        ("failures/run-wrong-results", spec("all_reduce_perf", "-b 1M -e 4M -f 2 -g 2", **ON_GPU), "failed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_real_logs(log, run, status):
    assert judge(run, shared(f"{log}.log").read_text()).status == status
