"""The three suites' recipes in the real eb: checked as they are, and built from stand-in archives."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import ROOT, causes, serving, standins, write
from support.site import eb

from benchenv.upstream.layout import installed_tree
from benchenv.upstream.tree import Tree

pytestmark = pytest.mark.usefixtures("mpiexec")

GENCODE = "-gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90,code=[sm_90,compute_90]"


@pytest.fixture(autouse=True)
def _site(tmp_path, monkeypatch):
    monkeypatch.setenv("STANDIN_RECEIVED", str(tmp_path / "received"))
    monkeypatch.setenv("MODULEPATH", str(tmp_path / "modules"))
    for folder in ("overlay", "sources", "modules"):
        Path(folder).mkdir()
    write(Path("benchenv.yaml"), "site: {overlay: overlay, sources: sources}")


@pytest.fixture
def build(cli):
    def call(key, *args):
        standins.trust(key, standins.archive(key))
        return cli("build", "--offline", "--suite", key.removesuffix("-7.5"), *args)

    return call


def received():
    return {" ".join(line.replace("= ", "=").split()) for line in Path("received").read_text().splitlines()}


COMMITTED = sorted(ROOT.glob("easyconfigs/*/*/*.eb"))


def test_eb_accepts_the_committed_easyconfigs_as_contributions():
    done = eb("--check-contrib", *COMMITTED)
    assert "All contribution checks PASSed" in done.stdout, done.stdout + done.stderr


def test_eb_resolves_them_to_the_files_that_check_finds():
    done = eb("--dry-run", "--robot", *COMMITTED)
    assert done.returncode == 0, done.stdout + done.stderr
    tree = Tree([ROOT / "easyconfigs", installed_tree()])
    ours = {spec.file_name for spec, _ in tree.walk([tree.read(path).spec for path in COMMITTED], building=True)}
    assert ours == set(re.findall(r"([^/ ]+\.eb) \(module", done.stdout))


def test_eb_finds_no_conflict_in_any_of_them():
    """One call for each: eb would also count two versions of a suite as a conflict."""
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda path: eb("--check-conflicts", path), COMMITTED)
        assert [
            p.name for p, done in zip(COMMITTED, answers, strict=True) if "No conflicts detected" not in done.stdout
        ] == []


def test_plain_eb_reads_the_easystack(cli):
    cli(
        "generate", "--suite", "nccl-tests,rccl-tests", "--toolchain", "gompi/2025b,rompi/2025a", "--gpu-arch", "90"
    ).expect(0)
    done = eb("--easystack", "easyconfigs/easystack.yaml", "--robot=easyconfigs", "--dry-run")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r"module: (\w+-tests)/", done.stdout) == ["NCCL-tests", "RCCL-tests"]


def test_osu_for_the_host_needs_its_archive_and_the_right_checksum(cli, build, monkeypatch):
    result = cli("build", "--offline", "--suite", "osu").expect(1)
    assert causes(result.build) == ["source-missing"]
    assert "download/mvapich/osu-micro-benchmarks-7.5.1.tar.gz" in result.stdout

    standins.archive("osu")
    monkeypatch.setenv("EASYBUILD_IGNORE_CHECKSUMS", "1")
    assert causes(cli("build", "--offline", "--suite", "osu").expect(1).build) == ["checksum-mismatch"]
    assert not Path("received").exists()

    build("osu").expect(0)
    assert {"CC=mpicc", "CXX=mpicxx"} <= received()
    assert causes(cli("run", "--suite", "osu", "--benchmark", "osu_bw").expect(1).run) == ["no-output"]


def test_sources_are_downloaded_unless_offline(cli, monkeypatch):
    """The download of config.guess is turned off by a site hook, so that nothing leaves this machine."""
    hook = "def start_hook():\n    from easybuild.easyblocks.generic import configuremake as block\n"
    monkeypatch.setenv(
        "EASYBUILD_HOOKS",
        str(write(Path("h.py"), hook + "    block.obtain_config_guess = lambda **k: None\n").absolute()),
    )
    archive = standins.archive("osu", Path("upstream"))
    with serving("upstream") as url:
        standins.trust("osu", archive, url=f"{url}/{archive.name}")
        assert "GET" not in cli("build", "--suite", "osu", "--offline").expect(1).stderr
        assert f"GET /{archive.name}" in cli("build", "--suite", "osu").expect(0).stderr


def test_osu_on_a_toolchain(build):
    standins.gompi_2025b()
    build("osu", "--toolchain", "gompi/2025b").expect(0)
    assert "CC=mpicc" in received()
    assert not any(line.startswith("--enable") for line in received())


def test_osu_with_cuda(build, monkeypatch):
    roots = standins.gompi_2025b()
    cell = ("--toolchain", "gompi/2025b", "--accel", "cuda")
    monkeypatch.setenv("EASYBUILD_CUDA_COMPUTE_CAPABILITIES", "8.0,9.0")
    monkeypatch.setenv("STANDIN_NO_CCL", "1")
    result = build("osu", *cell).expect(1)
    assert causes(result.build) == ["sanity-check-failed"]
    assert "osu_xccl_allreduce" in result.build["reason"]

    monkeypatch.delenv("STANDIN_NO_CCL")
    assert build("osu", *cell).expect(0).build["gpu_archs"] == ["8.0", "9.0"]
    switches = {"--enable-cuda", f"--with-cuda={roots['cuda']}", "--enable-ncclomb", f"--with-nccl={roots['nccl']}"}
    assert switches | {f"NVCCFLAGS={GENCODE}"} <= received()
    (log,) = Path("eb/software").glob("*/*/easybuild/*.log")
    assert "Number of CUDA files checked: 12" in log.read_text()


def test_osu_with_rocm(build):
    roots = standins.rompi_2025a()
    build("osu-7.5", "--toolchain", "rompi/2025a", "--accel", "rocm").expect(0)
    switches = {"--enable-rocm", f"--with-rocm={roots['hip']}", "--enable-rcclomb", f"--with-rccl={roots['rccl']}"}
    assert switches <= received()
    assert any(line.startswith("CPPFLAGS=") and f"-I{roots['rccl']}/include/rccl" in line for line in received())


@pytest.mark.parametrize("toolchain", ["gompi/2025b", "host"])
def test_nccl_tests(build, monkeypatch, toolchain):
    roots = standins.gompi_2025b()
    monkeypatch.setenv("EASYBUILD_CUDA_COMPUTE_CAPABILITIES", "7.5")
    build("nccl-tests", "--version", "2.17.6", "--toolchain", toolchain, "--gpu-arch", "90,80").expect(0)
    homes = {f"{name.upper()}_HOME={root}" for name, root in roots.items()}
    assert received() == homes | {"MPI=1", f"NVCC_GENCODE={GENCODE}"}


def test_rccl_tests_builds_with_no_architectures_set(build):
    roots = standins.rompi_2025a()
    assert build("rccl-tests", "--toolchain", "rompi/2025a").expect(0).build["gpu_archs"] == ["gfx90a", "gfx942"]
    options = dict(line.split("=", 1) for line in received())
    assert options.pop("CMAKE_CXX_COMPILER").endswith("/amdclang++")
    assert options == {
        "ROCM_PATH": str(roots["hip"]),
        "NO_MPI": "OFF",
        "MPI_PATH": str(roots["mpi"]),
        "AMDGPU_TARGETS": "gfx90a;gfx942",
        "GPU_TARGETS": "",
    }


def test_the_canary_on_a_cuda_toolchain(cli):
    standins.gompi_2025b()
    cell = ("--suite", "canary", "--toolchain", "gompi/2025b", "--accel", "cuda", "--gpu-arch", "sm_90")
    assert "built, not run: no GPU" in cli("test", "--offline", *cell).expect(3).stdout
