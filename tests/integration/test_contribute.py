"""From a new easyconfig to its pull request and its test report. Nothing here talks to GitHub."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from easybuild.tools.github import det_pr_title
from support import causes, program, standins, write

from benchenv.catalog import load_catalog
from benchenv.check import EasyconfigFacts
from benchenv.config import Matrix
from benchenv.contribute.description import pr_title
from benchenv.plan.cells import plan_cells
from benchenv.recipes.dependencies import version_suffix

pytestmark = pytest.mark.usefixtures("mpiexec")

CELLS = ("--suite", "osu,nccl-tests", "--toolchain", "gompi/2025b")
NEW = "NCCL-tests-2.17.6-gompi-2025b-CUDA-12.9.1.eb"


@pytest.fixture
def posted():
    """An eb that notes a --new-pr and does not carry it out."""
    others = f'[[ " $* " = *" --new-pr "* ]] || exec {shutil.which("eb")} "$@"'
    program(Path("bin/eb"), others + '\nprintf "%s\\0" "$@" >posted; exit "${STATUS:-0}"')
    write(Path("benchenv.yaml"), "site: {eb: bin/eb, eb_args: --pr-target-account=fork}")
    return Path("posted")


def test_pr_offers_only_what_upstream_lacks_and_posts_nothing(cli, posted):
    result = json.loads(cli("pr", *CELLS, "--format", "json").expect(0).stdout)
    assert [path.name for path in Path("benchenv-pr").rglob("*.eb")] == [NEW]
    assert len(result["present"]) == 2
    assert result["title"] == "{tools}[gompi/2025b] NCCL-tests v2.17.6 w/ CUDA 12.9.1"
    assert "not built or run yet" in result["description"]
    assert result["diff"].startswith("--- NCCL-tests-2.13.6-gompi-2022a-CUDA-11.7.0.eb\n")
    assert not posted.exists()

    printed = cli("pr", *CELLS).expect(0).stdout.partition("== Command\n")[2]
    assert shlex.split(printed) == result["argv"]
    subprocess.run(["bash", "-c", printed], check=True)
    assert posted.read_text().split("\0")[:-1] == result["argv"][1:]


def test_submit_runs_that_command(cli, posted, monkeypatch):
    cli("pr", *CELLS, "--submit", "--offline").expect(2)
    assert not posted.exists()
    argv = json.loads(cli("pr", *CELLS, "--submit", "--format", "json").expect(0).stdout)["argv"]
    assert posted.read_text().split("\0")[:-1] == argv[1:]
    assert "--pr-target-account=fork" in argv
    monkeypatch.setenv("STATUS", "7")
    cli("pr", *CELLS, "--submit").expect(1)


@pytest.mark.parametrize(
    ("cells", "code", "words"),
    [
        (["--suite", "osu", "--toolchain", "gompi/2025b"], 3, "nothing to contribute"),
        (["--suite", "canary"], 3, "not for upstream"),
        (["--suite", "nccl-tests", "--toolchain", "gompi/2021a"], 1, "archived upstream"),
        ([], 2, "no cell was chosen"),
    ],
)
def test_what_cannot_be_merged_is_not_submitted(cli, posted, cells, code, words):
    result = cli("pr", *cells, "--submit").expect(code)
    assert words in result.stdout + result.stderr
    assert not posted.exists()


def test_the_nearest_easyconfig_is_of_the_same_kind_and_generation(cli):
    cells = ("--suite", "osu", "--version", "7.5.1", "--toolchain", "gompi/2024a", "--accel", "cuda")
    assert "--- OSU-Micro-Benchmarks-7.5-gompi-2024a-CUDA-12.6.0.eb" in cli("pr", *cells).expect(0).stdout


@pytest.mark.parametrize("count", [1, 2, 3, 5, 11])
def test_the_title_is_the_one_that_easybuild_would_make(count):
    class Parsed(dict):
        def __init__(self, cell):
            toolchain = {"name": cell.toolchain.name, "version": cell.toolchain.version}
            super().__init__(
                toolchain=toolchain, moduleclass=cell.suite.moduleclass, versionsuffix=version_suffix(cell)
            )
            self.name, self.version = cell.suite.easybuild_name, cell.version

    toolchains = ("gompi/2025b", "rompi/2025a", "gompi/2023a", "gompi/2022a")
    matrix = Matrix(("rccl-tests", "nccl-tests", "osu"), {}, toolchains, ("none", "cuda", "rocm"))
    cells = plan_cells(matrix, load_catalog()).cells[:count]
    facts = [
        EasyconfigFacts(
            c.suite.easybuild_name,
            c.version,
            version_suffix(c),
            c.toolchain.name,
            c.toolchain.version,
            c.suite.moduleclass,
            {},
            None,
            {},
        )
        for c in cells
    ]
    assert pr_title(facts) == det_pr_title(list(map(Parsed, cells)))


def test_a_reviewer_tests_a_contribution_and_publishes_no_secret(cli, tmp_path, monkeypatch):
    secrets = {"DB_PASS": "hunter2-db", "https_proxy": "http://me:pr0xy-pw@127.0.0.1:9", "EASYBUILD_GITHUB_USER": "me"}
    for name, value in {
        **secrets,
        "STANDIN_RECEIVED": tmp_path / "received",
        "MODULEPATH": tmp_path / "modules",
    }.items():
        monkeypatch.setenv(name, str(value))
    standins.gompi_2025b()
    standins.trust("nccl-tests", standins.archive("nccl-tests", Path("overlay/sources")))
    write(Path("benchenv.yaml"), "site: {overlay: overlay}")
    cell = ("--suite", "nccl-tests", "--toolchain", "gompi/2025b", "--gpu-arch", "sm_90", "--style", "minimal")
    theirs = write(Path("theirs", NEW), Path(cli("generate", *cell).stdout.strip()).read_text())

    result = cli("test", "--offline", theirs).expect(3)
    assert [result.build[key] for key in ("generated", "check", "status")] == [False, "passed", "passed"]
    comment = cli("report", result.out, "--format", "easybuild").expect(3).stdout
    assert comment.startswith("Test report by @me\n**INCOMPLETE**\nBuild succeeded for 1 out of 1")
    assert f"{NEW} is a GPU build that did not run on a GPU" in comment
    offer = cli("pr", *cell, "--record", result.out).expect(0).stdout
    assert "Testing: built, not run" in offer
    assert "none of these" in cli("pr", *cell, "--style", "hardened", "--record", result.out).expect(2).stderr

    # This version lacks MPI=1, and its build prints the secrets as it fails.
    leak = "prebuildopts = 'echo \"error: $DB_PASS $https_proxy\" && false && '\n"
    write(theirs, theirs.read_text().replace(" MPI=1", "").replace("\nbuildopts = ", f"\n{leak}buildopts = "))
    result = cli("test", "--offline", theirs, "--out", "benchenv-results").expect(1)
    assert ([finding["cause"] for finding in result.build["check_findings"]][:1], causes(result.build)[:1]) == (
        ["mpi-off"],
        ["unknown"],
    )
    assert result.build["reason"] == "error: *** http://***@127.0.0.1:9"
    failed = cli("report", result.out, "--format", "easybuild").expect(1).stdout
    assert "**FAILED**" in failed
    assert "SUCCESS" not in failed

    files = [
        *result.out.rglob("*.md"),
        *result.out.rglob("record.json"),
        *result.out.rglob("junit.xml"),
        *result.out.rglob("*.sh"),
    ]
    texts = [
        comment,
        offer,
        failed,
        result.stdout,
        *(path.read_text() for path in [*files, *Path("benchenv-pr").rglob("*.eb")]),
    ]
    assert len(files) == 10
    assert not any(secret in text for text in texts for secret in ("hunter2-db", "pr0xy-pw"))


def test_a_contribution_is_tested_as_its_name_says_and_again_when_its_patch_changes(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("STANDIN_RECEIVED", str(tmp_path / "received"))
    standins.trust("osu", standins.archive("osu", Path("overlay/sources")))
    write(Path("benchenv.yaml"), "site: {overlay: overlay}")
    text = Path(cli("generate", "--suite", "osu", "--toolchain", "host", "--accel", "none").stdout.strip()).read_text()
    text += "versionsuffix = '-CUDA-12.9.1'\npatches = [('notes.txt', '.')]\nchecksums += [None]\n"
    theirs = write(Path("OSU-Micro-Benchmarks-7.5.1-CUDA-12.9.1.eb"), text)
    reused = []
    for notes in ("one", "one", "two"):
        write(Path("notes.txt"), notes)
        result = cli("test", "--offline", "--no-check", theirs).expect(3)
        reused.append(result.build["reused"])
    assert (reused, result.build["accel"]) == ([False, True, False], "cuda")


def test_files_that_benchenv_cannot_test_are_refused(cli):
    other = "easyblock = 'Bundle'\nname = 'x'\nversion = '1'\nhomepage = description = 'x'\ntoolchain = SYSTEM\n"
    assert "no tests for x" in cli("test", "--offline", write(Path("x-1.eb"), other)).expect(2).stderr
    assert "x-1.eb:2" in cli("test", "--offline", write(Path("x-1.eb"), "\nname = (")).expect(2).stderr
