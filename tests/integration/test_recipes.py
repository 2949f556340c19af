"""The three suites' recipes in the real eb: checked as they are, and built from stand-in archives."""

import functools
import http.server
import threading
from pathlib import Path

import pytest
from support import ROOT, causes, standins, write
from support.site import eb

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


@pytest.mark.parametrize("option", ["--check-contrib", "--dry-run"])
def test_eb_accepts_the_committed_easyconfigs(option):
    done = eb(option, "--robot", *sorted(ROOT.glob("easyconfigs/*/*/*.eb")))
    assert done.returncode == 0, done.stdout + done.stderr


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
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    archive = standins.archive("osu", Path("upstream"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="upstream")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        standins.trust("osu", archive, url=f"http://127.0.0.1:{server.server_port}/{archive.name}")
        try:
            assert "GET" not in cli("build", "--suite", "osu", "--offline").expect(1).stderr
            assert f"GET /{archive.name}" in cli("build", "--suite", "osu").expect(0).stderr
        finally:
            server.shutdown()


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
        "GPU_TARGETS": "gfx90a;gfx942",
    }


def test_the_canary_on_a_cuda_toolchain(cli):
    standins.gompi_2025b()
    cell = ("--suite", "canary", "--toolchain", "gompi/2025b", "--accel", "cuda", "--gpu-arch", "sm_90")
    assert "built, not run: no GPU" in cli("test", "--offline", *cell).expect(3).stdout
