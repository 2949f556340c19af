"""Spack cells in a real Spack: the canary as it is, and the three suites from stand-in archives."""

import json
import os
from pathlib import Path

import pytest
from support import ROOT, causes, standins, write
from support.spack import needs_spack, rocm_externals, spack

from benchenv.config import Site
from benchenv.installs.host_toolchain import find_stack

pytestmark = [needs_spack, pytest.mark.usefixtures("mpiexec")]

SPACK = ("--offline", "--manager", "spack")
PACKAGES = sorted(ROOT.glob("spack-repo/spack_repo/benchenv/packages/*/package.py"))


@pytest.fixture(autouse=True)
def _site(tmp_path, monkeypatch):
    monkeypatch.setenv("STANDIN_RECEIVED", str(tmp_path / "received"))
    for folder in ("overlay", "sources"):
        Path(folder).mkdir()
    configure()


def configure(**site):
    write(
        Path("benchenv.yaml"), json.dumps({"site": {"overlay": "overlay", "sources": "sources", "prefix": "p"} | site})
    )


@pytest.fixture
def build(cli):
    def call(key, *args):
        standins.trust(key, standins.archive(key))
        return cli("build", *SPACK, "--suite", key.removesuffix("-7.5"), *args)

    return call


def received():
    return set(Path("received").read_text().splitlines())


def concrete(result):
    (lock,) = result.out.glob("spack/*/spack.lock")
    return {node["name"]: node["parameters"] for node in json.loads(lock.read_text())["concrete_specs"].values()}


def configuration():
    folders = (Path(os.environ["SPACK_ROOT"], "etc"), Path.home() / ".spack")
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*.yaml")}


def test_the_canary_is_built_run_and_tested_beside_easybuilds(cli):
    before = configuration()
    result = cli("test", "--offline", "--manager", "easybuild,spack").expect(0)
    assert [run["status"] for run in result.record["runs"]] == ["passed", "passed"]
    assert "| EasyBuild | Spack |" in (result.out / "report.md").read_text()
    module = result.record["builds"][1]["module"]

    scope = ("-C", result.out / "spack/config")
    tested = spack(*scope, "test", "run", "--alias", "canary", module)
    parts = spack(*scope, "test", "results", "-l", "canary").stdout
    spack(*scope, "test", "remove", "-y", "canary")
    assert tested.returncode == 0, tested.stdout + tested.stderr
    assert "PASSED: BenchenvCanary::test_all_reduce_canary_mpi" in parts

    assert cli("build", *SPACK, "--out", "again").code == 0
    assert json.loads(Path("again/record.json").read_text())["builds"][0]["reused"]
    assert cli("run", "--spec", "benchenv-canary").expect(0).run["status"] == "passed"
    assert "none of Spack's installs match" in cli("run", "--spec", "benchenv-canary@2").expect(2).stderr
    assert configuration() == before


def test_a_lock_holds_a_build_and_an_install(cli):
    for folder in ("a", "b"):
        cli("lock", *SPACK, "--lock-file", f"{folder}/benchenv.lock").expect(0)
    text = Path("a/benchenv.lock").read_text()
    assert text == Path("b/benchenv.lock").read_text()
    assert not any(path in text for path in ("/usr", str(Path.cwd()), os.environ["SPACK_ROOT"]))

    write(Path("benchenv.lock"), text)
    cli("build", *SPACK, "--locked").expect(0)
    assert "unchanged" in cli("verify", "--offline").expect(0).stdout
    (binary,) = Path("p").rglob("bin/canary_mpi")
    binary.write_bytes(binary.read_bytes() + b"\0")
    assert "the binary canary_mpi has changed" in cli("verify", "--offline").expect(1).stdout

    cli("sources", *SPACK, "--out", "carried").expect(0)
    assert list(Path("carried/benchenv-canary").glob("benchenv-canary-1.0.tar*"))

    configure(spack_externals=[{"spec": "openmpi@4.1.99", "prefix": "/usr"}])
    assert "Cannot build openmpi" in cli("build", *SPACK, "--locked").expect(1).stdout


def test_spack_audits_the_committed_packages(cli):
    assert len(PACKAGES) == 3
    cli("check", *PACKAGES).expect(0)
    text = PACKAGES[0].read_text().replace('depends_on("nccl", when="+cuda")', 'depends_on("nccl", when="+cudo")')
    assert "cudo" in cli("check", write(Path("nccl_tests/package.py"), text)).expect(1).stdout


def test_pr_shows_the_difference_from_builtin_and_keeps_edits(cli):
    args = ("pr", *SPACK, "--suite", "nccl-tests", "--out", "pr")
    assert "+    def test_all_reduce" in cli(*args).expect(0).stdout
    (package,) = Path("pr").rglob("package.py")
    package.write_text("mine")
    assert "were edited" in cli(*args).expect(2).stderr
    assert package.read_text() == "mine"


def test_osu_for_the_host_needs_its_archive_and_the_right_checksum(cli, build):
    result = cli("build", *SPACK, "--suite", "osu").expect(1)
    assert causes(result.build) == ["source-missing"]
    assert "download/mvapich/osu-micro-benchmarks-7.5.1.tar.gz" in result.stdout
    standins.archive("osu")
    assert causes(cli("build", *SPACK, "--suite", "osu").expect(1).build) == ["checksum-mismatch"]
    assert not Path("received").exists()

    assert not concrete(build("osu").expect(0))["osu-micro-benchmarks"]["cuda"]
    assert {"CC=/usr/bin/mpicc", "CXX=/usr/bin/mpic++"} <= received()
    assert not any(line.startswith("--enable") for line in received())
    assert causes(cli("run", *SPACK, "--suite", "osu", "--benchmark", "osu_bw").expect(1).run) == ["no-output"]


def test_osu_with_cuda(build, monkeypatch):
    homes, cell = find_stack("cuda", Site(), os.environ).homes, ("--accel", "cuda", "--gpu-arch", "90,80")
    monkeypatch.setenv("STANDIN_NO_CCL", "1")
    assert "osu_xccl_allreduce" in build("osu", *cell).expect(1).stdout

    monkeypatch.delenv("STANDIN_NO_CCL")
    assert concrete(build("osu", *cell).expect(0))["nccl"]["cuda_arch"] == ["80", "90"]
    assert {"--enable-cuda", f"--with-cuda={homes['CUDA_HOME']}"} <= received()
    assert {"--enable-ncclomb", f"--with-nccl={homes['NCCL_HOME']}"} <= received()
    assert any(line.startswith("NVCCFLAGS=") and "sm_80" in line and "sm_90" in line for line in received())


def test_nccl_tests(build):
    homes = find_stack("cuda", Site(), os.environ).homes
    # NCCL's wheel lacks the name that the linker looks for.
    Path("nccl/lib").mkdir(parents=True)
    Path("nccl/include").symlink_to(homes["NCCL_HOME"] / "include")
    for name in ("libnccl.so", "libnccl.so.2"):
        Path("nccl/lib", name).symlink_to(next(homes["NCCL_HOME"].glob("lib/libnccl.so*")))
    homes = {**homes, "NCCL_HOME": Path("nccl").absolute()}
    configure(nccl="nccl")
    build("nccl-tests", "--version", "2.17.6", "--gpu-arch", "90").expect(0)
    got = dict(line.split("=", 1) for line in received())
    assert "arch=compute_90,code=sm_90" in got.pop("NVCC_GENCODE")
    assert got == {"MPI": "1", "MPI_HOME": "/usr", **{name: str(homes[name]) for name in ("CUDA_HOME", "NCCL_HOME")}}


def test_osu_with_rocm(build):
    configure(spack_externals=rocm_externals())
    result, home = build("osu-7.5", "--toolchain", "rompi/2025a", "--accel", "rocm").expect(0), Path("rocm").absolute()
    assert concrete(result)["rccl"]["amdgpu_target"] == ["gfx90a", "gfx942"]
    assert {"--enable-rocm", f"--with-rocm={home}", "--enable-rcclomb", f"--with-rccl={home}/rccl"} <= received()
    assert f"CPPFLAGS=-I{home}/rccl/include/rccl" in received()


def test_rccl_tests(build):
    configure(spack_externals=rocm_externals())
    build("rccl-tests", "--toolchain", "rompi/2025a").expect(0)
    home = Path("rocm").absolute()
    assert dict(line.split("=", 1) for line in received()) == {
        "CMAKE_CXX_COMPILER": f"{home}/bin/hipcc",
        "ROCM_PATH": str(home),
        "NO_MPI": "OFF",
        "MPI_PATH": "/usr",
        "AMDGPU_TARGETS": "gfx90a;gfx942",
        "GPU_TARGETS": "",
    }


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("osu-micro-benchmarks +cuda cuda_arch=90 +rocm amdgpu_target=gfx942", "for CUDA or for ROCm, not for both"),
        ("osu-micro-benchmarks +cuda cuda_arch=none", "set cuda_arch to that of your GPUs"),
        ("osu-micro-benchmarks@7.2 +rocm amdgpu_target=gfx942", "OSU has RCCL benchmarks only from 7.3"),
        ("nccl-tests ~cuda", "nccl-tests needs CUDA"),
        ("nccl-tests@2.16.3 cuda_arch=90 ^cuda@13", "CUDA 13 needs C++17"),
        ("rccl-tests ~rocm", "rccl-tests needs ROCm"),
    ],
)
def test_spack_rejects_an_invalid_combination_with_our_message(cli, spec, message):
    gcc = {
        "spec": "gcc@12.2.0 languages:='c,c++'",
        "prefix": "/usr",
        "compilers": {"c": "/usr/bin/gcc", "cxx": "/usr/bin/g++"},
    }
    cuda = [{"spec": each, "prefix": "/usr"} for each in ("cuda@13.0.2", "nccl@2.28.3-1 +cuda cuda_arch=90")]
    configure(spack_externals=[gcc, *cuda, *rocm_externals()])
    cli("generate").expect(0)
    done = spack("-e", "spack-repo", "spec", spec)
    assert done.returncode == 1
    assert message in " ".join(done.stderr.split()), done.stderr
