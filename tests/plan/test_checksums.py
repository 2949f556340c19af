"""Releases with no published checksum, and the rules for what cannot build."""

import hashlib
import io
import json
import tarfile
from pathlib import Path

import pytest
from support import write
from support.trees import parameters

from benchenv import InputError, Selection, load_config, make_plan

pytestmark = pytest.mark.slow

OSU = ("--suite", "osu", "--version", "7.5.3", "--toolchain", "gompi/2026.1", "--accel", "none", "--manager", "eb")
ROCM_7 = """\
{name: rompi, version: 2027a, source: s, gcccore: 15.2.0, mpi: {name: OpenMPI, version: 5.0.10},
 rocm: {version: 7.14.1, rccl: 2.28.3, cmake: 4.2.1, hipify: 22.0.0}}
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def archive(path, member, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as tar:
        info = tarfile.TarInfo(member)
        info.size = len(text)
        tar.addfile(info, io.BytesIO(text.encode()))
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_without_the_archive_no_checksum_is_made_up(cli):
    assert "will compute one from its archive" in cli("plan", *OSU).expect(0).stdout
    assert (
        "to compute its checksum"
        in cli(
            "doctor",
            "--offline",
            "-c",
            write(Path("c.yaml"), json.dumps({"matrix": {"suites": "osu", "versions": {"osu": "7.5.3"}}})),
        )
        .expect(2)
        .stdout
    )
    for command in ("generate", "pr", "lock", "test"):
        assert "osu-micro-benchmarks-7.5.3.tar.gz in a folder" in cli(command, *OSU, "--offline").expect(2).stderr
    assert not list(Path().rglob("*.eb"))


@pytest.mark.parametrize("folder", ["mine", "eb/sources/o/OSU-Micro-Benchmarks"])
def test_the_checksum_is_computed_said_and_locked(cli, folder):
    Path("mine").mkdir()
    path, args = Path(folder, "osu-micro-benchmarks-7.5.3.tar.gz"), (*OSU, "--offline", "--sources", "mine")
    digest = archive(path, "osu-micro-benchmarks-7.5.3/configure")
    result = cli("generate", *args).expect(0)
    assert parameters(Path(result.stdout.strip()))["checksums"] == [digest]
    assert f"its checksum {digest} was computed" in result.stderr

    cli("lock", *args).expect(0)
    assert digest in Path("benchenv.lock").read_text()
    archive(path, "osu-micro-benchmarks-7.5.3/configure", "another")
    findings = cli("build", *args, "--locked").expect(1).build["findings"]
    assert any(f"the source {path.name} has changed" in finding["evidence"] for finding in findings)


def test_a_spack_package_keeps_a_computed_version_while_its_spec_stays(cli):
    digest = archive(Path("mine/osu-micro-benchmarks-7.5.3.tar.gz"), "osu-micro-benchmarks-7.5.3/configure")
    cli("generate", *OSU[:-1], "spack", "--offline", "--sources", "mine").expect(0)
    cli("generate", "--suite", "osu", "--toolchain", "gompi/2025b", "--manager", "spack").expect(0)
    assert digest in next(Path("spack-repo").rglob("package.py")).read_text()


def test_a_download_is_made_once_and_must_be_an_archive(cli, monkeypatch):
    answers = [b"<html>Not found</html>", Path("served")]
    digest = archive(answers[1], "osu-micro-benchmarks-7.5.3/configure")
    answers[1] = answers[1].read_bytes()
    monkeypatch.setattr("benchenv.plan.checksums.download_archive", lambda url, fix: answers.pop(0))
    assert "not a whole .tar.gz" in cli("generate", *OSU).expect(2).stderr
    assert digest in cli("generate", *OSU).expect(0).stderr
    assert digest in cli("pr", *OSU, "--offline").expect(0).stdout


@pytest.mark.parametrize("top", ["osu-micro-benchmarks-7.5.2", "another-project-7.5.3"])
def test_the_archive_of_something_else_is_refused(cli, top):
    archive(Path("mine/osu-micro-benchmarks-7.5.3.tar.gz"), f"{top}/configure")
    assert "which is not 7.5.3" in cli("generate", *OSU, "--offline", "--sources", "mine").expect(2).stderr


def test_rocm_7_gets_rccl_tests_from_rocm_systems(cli):
    write(Path("overlay/toolchains/rompi.yaml"), ROCM_7)
    write(Path("benchenv.yaml"), "site: {overlay: overlay}")
    member = "rocm-systems-therock-7.14.1/projects/rccl-tests/CMakeLists.txt"
    archive(Path("overlay/sources/therock-7.14.1.tar.gz"), member, "USE_MPI GPU_TARGETS CMAKE_TOOLCHAIN_FILE")
    cell = ("--suite", "rccl-tests", "--toolchain", "rompi/2027a", "--manager", "eb", "--offline")
    values = parameters(Path(cli("generate", *cell).expect(0).stdout.strip()))
    assert (values["version"], values["start_dir"]) == ("7.14.1", "projects/rccl-tests")
    assert values["sources"] == ["therock-%(version)s.tar.gz"]
    assert {"-DUSE_MPI=ON", "-DCMAKE_TOOLCHAIN_FILE=/dev/null"} <= {*values["configopts"].split()}
    assert "ncclFp8E4M3" in cli("generate", *cell, "--version", "2024.09").expect(2).stderr

    # GCC 15 refuses the same files of OSU for RCCL as for NCCL.
    osu = ("--suite", "osu", "--accel", "rocm", *cell[2:], "--version")
    old, patched = (parameters(Path(cli("generate", *osu, each).stdout.strip())) for each in ("7.5", "7.5.2"))
    assert (old["toolchainopts"]["extra_cflags"], len(patched["patches"])) == ("-std=gnu17", 1)


@pytest.mark.parametrize(
    ("version", "toolchain", "words"),
    [("7.5.1", "gompi/2026.1", "CUDA 13"), ("7.1-1", "gompi/2023a", "do not compile")],
)
def test_what_cannot_build_is_refused(version, toolchain, words):
    with pytest.raises(InputError, match=words):
        make_plan(None, Selection("osu", version, toolchain, "cuda"))


def test_two_includes_of_one_cell_must_agree():
    def config(*archs):
        entries = [{"suite": "nccl-tests", "toolchain": "gompi/2025b", "gpu_archs": each} for each in archs]
        return load_config({"matrix": {"include": entries}})

    assert len(make_plan(config("80", "sm_80")).cells) == 1
    with pytest.raises(InputError, match=r"gpu_archs: \[8.0, 9.0\]"):
        make_plan(config("80", "90"))
