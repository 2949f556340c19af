"""Toolchains that are not in the catalog: from the tree, from a robot path, and described in an overlay."""

import json
from pathlib import Path

import pytest
from support import write
from support.site import COMMON
from support.trees import parameters

from benchenv import Config, InputError, Matrix, Selection, Site, generate, make_plan
from benchenv.upstream.layout import installed_tree
from benchenv.upstream.site_trees import site_catalog
from benchenv.upstream.toolchain_names import mpi_toolchains
from benchenv.upstream.tree import Tree

pytestmark = pytest.mark.slow

CATALOG = site_catalog(Site())


def generated(cli, suite, toolchain, *more):
    call = cli("generate", "--suite", suite, "--toolchain", toolchain, "--manager", "easybuild", *more)
    return list(map(Path, call.expect(0).stdout.split()))


def test_every_mpi_toolchain_of_the_tree_gives_files_of_different_names():
    labels = tuple(str(node.spec) for node in mpi_toolchains(Tree([installed_tree()])))
    assert {"foss", "intel", "iompi", "lompi", "lmpich", "NVHPC", "nvompi"} <= {each.split("/")[0] for each in labels}
    matrix = Matrix(("osu", "nccl-tests"), {}, labels, ("none", "cuda"), managers=("easybuild",))
    paths = generate(Config(matrix), offline=True).easyconfigs
    assert len(set(paths)) == len(paths) > 2 * len(labels)
    assert not [path for path in paths if path.name.count("-CUDA-") > 1]


@pytest.mark.parametrize(
    ("typed", "compiler", "mpi", "gpu_aware"),
    [
        ("foss/2025b", None, "OpenMPI", True),
        ("Intel-2025a", "intel-compilers", "impi", False),
        ("lompi/2025b", "llvm-compilers", "OpenMPI", True),
        ("lmpich/2025b", "llvm-compilers", "MPICH", False),
        ("nvhpc/25.9-CUDA-12.9.1", "nvidia-compilers", "NVHPC", True),
    ],
)
def test_what_is_derived(typed, compiler, mpi, gpu_aware):
    found = CATALOG.toolchain(typed)
    assert (found.compiler and found.compiler.name, found.mpi.name, found.cuda.gpu_aware_mpi) == (
        compiler,
        mpi,
        gpu_aware,
    )


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("intel/2031a", "Did you mean 'intel/"),
        ("fos/2025a", "Did you mean 'foss/2025a'"),
        ("gfbf/2025a", "Use a toolchain that adds one: foss/2025a."),
        ("mine/2025a", "'mine/2025a'\nFor a toolchain of your own"),
    ],
)
def test_a_hint_names_the_way_forward(typed, words):
    with pytest.raises(InputError) as error:
        CATALOG.toolchain(typed)
    assert words in str(error.value)
    assert "rompi" not in str(error.value)


def test_spack_gets_no_cuda_cell_whose_llvm_it_refuses(cli):
    cell = ("--suite", "nccl-tests", "--manager", "spack", "--toolchain")
    assert "LLVM 20.1.8 only with CUDA 13.0" in cli("generate", *cell, "lompi/2025b").expect(2).stderr
    assert "GCC" not in cli("generate", *cell, "lompi/2026.1", "--suite", "osu").expect(0).stderr


def test_nvhpc_has_its_cuda_once(cli):
    paths = generated(cli, "osu,nccl-tests", "NVHPC/25.9-CUDA-12.9.1")
    assert [path.name.partition("NVHPC-")[2] for path in paths] == [
        "25.9-CUDA-12.9.1-CPU.eb",
        *["25.9-CUDA-12.9.1.eb"] * 2,
    ]
    cli("check", *paths).expect(0)
    plan = json.loads(cli("plan", *paths, "--format", "json").expect(0).stdout)
    assert [cell["accel"] for cell in plan["cells"]] == ["none", "cuda", "cuda"]
    refused = cli("generate", "--suite", "nccl-tests", "--toolchain", "NVHPC/25.9").expect(2)
    assert "use NVHPC/25.9-CUDA-12.9.1" in refused.stderr


def test_an_mpi_that_is_not_gpu_aware_gets_host_buffers_and_nccl_the_gpus():
    plan = make_plan(None, Selection(["osu", "canary"], (), "gmpich/2025b", "cuda"))
    buffers = {spec.benchmark.name: spec.expected.buffers for specs in plan.runs.values() for spec in specs}
    assert {name for name, kind in buffers.items() if kind != "host"} == {
        "osu_xccl_latency",
        "osu_xccl_allreduce",
        "canary_ccl",
    }
    assert all("not GPU-aware" in cell.notes[-1] for cell in plan.cells)


@pytest.mark.parametrize("named_in", ["site", "eb"])
def test_a_sites_own_toolchain_needs_only_its_easyconfigs(cli, monkeypatch, named_in):
    def easyconfig(name, version, toolchain="SYSTEM", label="", more=""):
        text = f"easyblock = 'Bundle'\nname = '{name}'\nversion = '{version}'\n{COMMON}toolchain = {toolchain}\n{more}"
        write(Path("ours", f"{name}-{version}{label}.eb"), text)

    easyconfig("GCCcore", "17.1.0")
    easyconfig("GCC", "17.1.0", more="dependencies = [('GCCcore', version)]")
    easyconfig("MPICH", "6.1", "('GCC', '17.1.0')", "-GCC-17.1.0", "moduleclass = 'mpi'")
    parts = "[('GCC', '17.1.0'), ('MPICH', '6.1', '', ('GCC', '17.1.0'))]"
    easyconfig("gmpich", "2030a-site", more=f"dependencies = {parts}\nmoduleclass = 'toolchain'")
    # There is no UCC-CUDA, and nccl-tests does not need one.
    for nccl in ("3.2", "3.10"):
        more = "versionsuffix = '-CUDA-%(cudaver)s'\ndependencies = [('CUDA', '13.3.0', '', SYSTEM)]"
        easyconfig("NCCL", nccl, "('GCCcore', '17.1.0')", "-GCCcore-17.1.0-CUDA-13.3.0", more)
    if named_in == "site":
        write(Path("benchenv.yaml"), "site: {robot_paths: ours}")
    else:
        monkeypatch.setenv("EASYBUILD_ROBOT_PATHS", f"{Path('ours').absolute()}:")
    (path,) = generated(cli, "nccl-tests", "gmpich/2030a-site")
    assert [each[:2] for each in parameters(path)["dependencies"]] == [("CUDA", "13.3.0"), ("NCCL", "3.10")]
    # The default OSU does not build with CUDA 13.
    assert "-7.5.2-" in generated(cli, "osu", "gmpich/2030a-site", "--accel", "cuda")[0].name


CRAY = """\
name: CrayGNU
version: '24.07'
source: our site
compiler: {name: gcc-native, version: '13'}
mpi: {name: cray-mpich, version: 8.1.30}
cuda: {version: '12.4', provided: [CUDA, NCCL], external_modules: [cudatoolkit/12.4, nccl/2.21.5]}
external_modules: craype-network-ofi
dependencies: [{name: hwloc, version: 2.10.0}]
toolchainopts: {pic: true, extra_ldflags: -lmpi_gtl_cuda}
options: {osu: --enable-mpi4=no}
prefixes: {mpi: $MPICH_DIR, cuda: $CUDA_HOME, nccl: $NCCL_HOME}
"""


@pytest.mark.parametrize("style", ["minimal", "hardened"])
def test_an_overlay_names_external_modules_dependencies_and_options(cli, style):
    write(Path("overlay/toolchains/cray.yaml"), CRAY)
    write(Path("benchenv.yaml"), "site: {overlay: overlay}")
    osu, nccl = map(parameters, generated(cli, "osu,nccl-tests", "CrayGNU/24.07", "--accel", "cuda", "--style", style))
    for values in (osu, nccl):
        assert values["versionsuffix"] == "-CUDA-12.4"
        assert values["toolchainopts"] == {"usempi": True, "pic": True, "extra_ldflags": "-lmpi_gtl_cuda"}
        assert values["dependencies"] == [
            ("hwloc", "2.10.0"),
            *((name, "EXTERNAL_MODULE") for name in ("craype-network-ofi", "cudatoolkit/12.4", "nccl/2.21.5")),
        ]
    assert {"--with-cuda=$CUDA_HOME", "--with-nccl=$NCCL_HOME", "--enable-mpi4=no"} <= {*osu["configopts"].split()}
    assert {"MPI_HOME=$MPICH_DIR", "NCCL_HOME=$NCCL_HOME"} <= {*nccl["buildopts"].split()}


@pytest.mark.parametrize(
    "line", ['options: {osu: "--x\'; import os"}', "prefixes: {mpi: $(reboot)}", "options: {oss: -x}"]
)
def test_an_overlays_text_never_becomes_code(cli, line):
    write(
        Path("overlay/toolchains/x.yaml"), f"name: x\nversion: '1'\nsource: s\nmpi: {{name: m, version: '1'}}\n{line}"
    )
    write(Path("benchenv.yaml"), "site: {overlay: overlay}")
    assert "x.yaml" in cli("generate", "--suite", "osu", "--toolchain", "x/1").expect(2).stderr
