import hashlib
import io
import tarfile
from pathlib import Path

import pytest
from support import serving, standins, write

ADD = ("catalog", "add-version")


@pytest.fixture(autouse=True)
def _overlay():
    Path("overlay").mkdir()
    write(Path("benchenv.yaml"), "site: {overlay: overlay}")


def generated(cli, suite, version, toolchain):
    return Path(
        cli("generate", "--suite", suite, "--version", version, "--toolchain", toolchain).expect(0).stdout.split()[-1]
    ).read_text()


def test_a_local_archive(cli):
    archive = standins.archive("osu")
    cli(*ADD, "osu", "7.10", "--archive", archive, "--offline").expect(0)
    assert hashlib.sha256(archive.read_bytes()).hexdigest() in generated(cli, "osu", "7.10", "gompi/2025b")
    assert Path("overlay/sources/osu-micro-benchmarks-7.10.tar.gz").read_bytes() == archive.read_bytes()
    assert "7.10     checksum computed" in cli("catalog", "list").stdout
    assert "same checksum" in cli(*ADD, "osu", "7.10", "--archive", archive).expect(0).stdout


def test_an_archive_of_another_version_is_refused(cli):
    with tarfile.open("osu.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("osu-micro-benchmarks-7.9-1/configure"))
    assert "is not 8.0" in cli(*ADD, "osu", "8.0", "--archive", "osu.tar.gz").expect(2).stderr
    cli(*ADD, "osu", "7.9-1", "--archive", "osu.tar.gz").expect(0)


def test_a_download(cli):
    archive = standins.archive("nccl-tests", Path("upstream"))
    with serving("upstream") as url:
        assert (
            "forbids" in cli(*ADD, "nccl-tests", "3.0", "--url", f"{url}/{archive.name}", "--offline").expect(2).stderr
        )
        assert "404" in cli(*ADD, "nccl-tests", "3.0", "--url", f"{url}/absent.tar.gz").expect(2).stderr
        cli(*ADD, "nccl-tests", "v3.0", "--url", f"{url}/{archive.name}").expect(0)
    text = generated(cli, "nccl-tests", "3.0", "gompi/2025b")
    assert url in text
    assert hashlib.sha256(archive.read_bytes()).hexdigest() in text


def test_a_commit_of_rccl_tests_gets_the_options_that_it_has(cli):
    cmake = b'option(USE_MPI "")\nset(GPU_TARGETS "")\nif(EXPLICIT_ROCM_VERSION)\n'
    with tarfile.open("later.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("rccl-tests-abc/CMakeLists.txt")
        member.size = len(cmake)
        archive.addfile(member, io.BytesIO(cmake))
    assert "needs a commit" in cli(*ADD, "rccl-tests", "2025.06", "--archive", "later.tar.gz").expect(2).stderr
    cli(*ADD, "rccl-tests", "2025.06", "--archive", "later.tar.gz", "--commit", "ab" * 20).expect(0)
    text = generated(cli, "rccl-tests", "abababa", "rompi/2025a")
    assert all(option in text for option in ("-DUSE_MPI=ON", "-DGPU_TARGETS=", "-DEXPLICIT_ROCM_VERSION=6.4.1"))
    assert not any(option in text for option in ("NO_MPI", "AMDGPU_TARGETS"))


@pytest.mark.parametrize(
    ("version", "damage", "words"),
    [
        ("7.5", lambda data: data, "the catalog has 1cf84ac5"),
        ("8.0", lambda data: data[: len(data) // 2], "not a whole .tar.gz"),
        ("8.0", lambda data: data[:-4], "not a whole .tar.gz"),
        ("8.0", lambda data: b"<html>Not found</html>", "not a whole .tar.gz"),
        ("8.0", lambda data: standins.archive("nccl-tests").read_bytes(), "has no configure"),
        ("../8", lambda data: data, "not a version"),
    ],
)
def test_a_wrong_archive_changes_nothing(cli, version, damage, words):
    archive = standins.archive("osu")
    archive.write_bytes(damage(archive.read_bytes()))
    assert words in cli(*ADD, "osu", version, "--archive", archive).expect(2).stderr
    assert list(Path("overlay").iterdir()) == []
