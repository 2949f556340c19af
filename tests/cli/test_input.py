import json
from pathlib import Path

import pytest
from support import program, write


@pytest.mark.parametrize("command", ["plan", "test"])
@pytest.mark.parametrize(
    ("config", "args", "words"),
    [
        ("matrix:\n  suits: [osu]", [], ["benchenv.yaml:2", "'suits'", "Did you mean 'suites'"]),
        ("matrix:\n  suites: [nccl-test]", [], ["benchenv.yaml:2: matrix.suites", "Did you mean 'nccl-tests'"]),
        ("matrix:\n  suites: osu\n  toolchains:\n  - gompy/2025b", [], ["yaml:4: matrix.toolchains", "'gompi/2025b'?"]),
        ("run:\n  benchmarks: [osu_latncy]", [], ["benchenv.yaml:2: run.benchmarks", "Did you mean 'osu_latency'"]),
        (None, ["--suite", "canery"], ["--suite", "Did you mean 'canary'"]),
        (None, ["--toolchain", "rompi/2025"], ["--toolchain", "Did you mean 'rompi/2025a'"]),
        (None, ["--accel", "cdua"], ["--accel", "Did you mean 'cuda'"]),
        (None, ["--benchmark", "osu_alreduce"], ["--benchmark", "Did you mean 'osu_allreduce'"]),
        (None, ["--suite", "canary", "--benchmark", "osu_bw"], ["--benchmark", "none of the selected"]),
        (None, ["--suite", "osu,canary", "--args", "-c"], ["--args", "cannot suit"]),
        (None, ["--suite", ""], ["--suite", "unknown suite"]),
        ("matrix:", [], ["benchenv.yaml:1: matrix", "no suites"]),
        ("site: {sources: absent}", [], ["benchenv.yaml:1: site.sources", "not a folder"]),
        (None, ["--suite", "canary", "--gpu-arch", "sm_90"], ["--gpu-arch", "Add --accel cuda"]),
        (None, ["--suite", "canary", "--mpiexec", "/absent"], ["--mpiexec", "not found"]),
        (None, ["--prefix", ""], ["--prefix", "empty"]),
        (None, ["--mpiexec", ""], ["--mpiexec", "empty"]),
        (None, ["--repeat", "0"], ["--repeat", "from 1 to"]),
        (None, ["--timeout", "soon"], ["--timeout", "seconds"]),
        (None, ["--profil", "full"], ["--profile"]),
        (None, ["--config", "absent.yaml"], ["absent.yaml", "No such file"]),
        (None, ["--prefix", "absent"], ["absent", "no such folder"]),
        (None, ["--prefix", "."], ["found no binaries"]),
    ],
)
def test_bad_input_exits_2_with_the_place_and_writes_nothing(cli, command, config, args, words):
    if config:
        write(Path("benchenv.yaml"), config)
    result = cli(command, "--offline", *args).expect(2)
    assert [word for word in words if word not in result.stderr] == []
    assert result.stdout == ""
    assert not result.out.exists()


def test_a_missing_eb_exits_2(cli):
    write(Path("benchenv.yaml"), "site:\n  eb: /absent/eb")
    assert "benchenv.yaml:2: site.eb: /absent/eb was not found" in cli("build", "--offline").expect(2).stderr


def test_options_beat_the_config_whichever_its_ending(cli, mvapich):
    write(Path("benchenv.yml"), f"installs: {{prefix: {mvapich}}}\nrun: {{benchmarks: osu_hello}}")
    assert "osu_bw" not in cli("plan").expect(0).stdout
    assert "osu_bw" in cli("plan", "--profile", "full").expect(0).stdout
    assert "/absent was not found" in cli("run", "--mpiexec", "/absent").expect(2).stderr


def test_someone_elses_report_is_not_overwritten(cli, mvapich):
    report = write(Path("report.md"), "mine")
    assert "did not write" in cli("run", "--prefix", mvapich, "--out", ".").expect(2).stderr
    assert report.read_text() == "mine"


def test_two_installs_under_one_prefix_are_not_mixed(cli):
    for name in ("a", "b"):
        program(Path(name, "osu_bw"), "")
    assert "two copies of osu_bw" in cli("run", "--prefix", ".").expect(2).stderr


def test_plan_lists_cells_runs_and_what_was_left_out(cli):
    write(Path("benchenv.yaml"), "matrix:\n  suites: [osu, nccl-tests]\n  toolchains: [gompi/2025b, rompi/2025a]")
    plan = json.loads(cli("plan", "--format", "json").expect(0).stdout)
    assert [(cell["suite"], cell["toolchain"], cell["accel"]) for cell in plan["cells"]] == [
        ("osu-micro-benchmarks", "gompi/2025b", "none"),
        ("osu-micro-benchmarks", "rompi/2025a", "none"),
        ("nccl-tests", "gompi/2025b", "cuda"),
    ]
    assert {run["skip"] for run in plan["cells"][2]["runs"]} == {"no GPU"}
    assert [each["reason"] for each in plan["excluded"]] == ["rompi/2025a has no CUDA stack"]
    assert "3 cells, 20 runs, 5 skipped on this host, 1 left out" in cli("plan").stdout
