"""Contributions that hold toolchains, MPIs and libraries, through the real eb."""

import json
import shutil
from pathlib import Path

import pytest
from support import causes, write
from support.site import COMMON, contribution, eb, system_gompi

from benchenv import make_plan
from benchenv.recipes import render_recipe

pytestmark = pytest.mark.usefixtures("mpiexec")


def library(name, version, toolchain, more=""):
    return (
        f"easyblock = 'Bundle'\nname = '{name}'\nversion = '{version}'\n{COMMON}toolchain = {toolchain}\n{more}\n"
        "moduleclass = 'lib'\n"
    )


def test_a_folder_with_a_toolchain_a_dependency_and_a_benchmark(cli, tmp_path, github):
    folder = contribution(cli, tmp_path)
    github.push(7, {"README": "x\n"})
    result = cli("test", folder, "--upload-test-report", "--pr", 7).expect(0)
    (comment,), (gist,) = github.comments, github.gists
    assert "**SUCCESS**\nBuild succeeded for 5 out of 5" in comment["body"]
    assert "gompi-2098a.eb" in json.dumps(gist)
    *dependencies, benchmark = result.record["builds"]
    assert [build["suite"] for build in dependencies] == ["GCCcore", "GCC", "OpenMPI", "gompi"]
    assert all(build["dependency"] and build["status"] == "passed" for build in dependencies)
    assert (benchmark["generated"], result.run["install"]) == (False, benchmark["cell"])
    assert "built, as a dependency" in (result.out / "report.md").read_text()

    # A changed MPI is built again, and so is all that needs it. If it fails, nothing runs on the old one.
    (mpi,) = folder.rglob("OpenMPI-*.eb")
    mpi.write_text(mpi.read_text() + "sources = ['absent.tar.gz']\n")
    result = cli("test", "--offline", "--no-check", folder).expect(1)
    assert [(build["status"], build["reused"]) for build in result.record["builds"]] == [
        *[("passed", True)] * 2,
        ("failed", False),
        *[("skipped", False)] * 2,
    ]
    assert result.record["builds"][-1]["reason"].startswith("it needs ")
    assert result.run["status"] == "skipped"


def test_an_mpi_alone_gets_the_canary_but_never_on_the_sites_own_build_of_it(cli, tmp_path):
    label = system_gompi(tmp_path)
    (installed,) = Path("robot").glob("OpenMPI-*.eb")
    assert eb(f"{label.replace('/', '-')}.eb", f"--robot={tmp_path / 'robot'}").returncode == 0
    theirs = write(Path("theirs", installed.name), installed.read_text() + "modextravars = {'CHANGED': 'yes'}\n")

    result = cli("test", "--offline", "--no-check", theirs).expect(3)
    assert [causes(build) for build in result.record["builds"]] == [["module-exists"], ["dependency-missing"]]

    result = cli("test", "--offline", "--no-check", "--rebuild", theirs).expect(0)
    assert result.run["install"] == f"canary-1.0-{label.replace('/', '-')}"
    assert "CHANGED" in next(Path("eb/modules/all/OpenMPI").glob("*.lua")).read_text()


@pytest.mark.parametrize("on_system", [False, True])
def test_an_mpi_of_no_toolchain_is_the_one_that_runs_the_canary(cli, tmp_path, mvapich, on_system):
    system_gompi(tmp_path)
    gcc = next(Path("robot").glob("GCC-*.eb")).stem
    toolchain = "SYSTEM" if on_system else {"name": "GCC", "version": gcc.removeprefix("GCC-")}
    paths = f'modluafooter = \'prepend_path("PATH", "{mvapich}/bin")\''
    text = library("MVAPICH", "4.1", toolchain, f"{paths}\nmodextravars = {{'MPICH_CC': 'gcc'}}")
    theirs = write(Path("theirs", f"MVAPICH-4.1{'' if on_system else f'-{gcc}'}.eb"), text.replace("'lib'", "'mpi'"))
    result = cli("test", "--offline", "--no-check", "--robot", theirs).expect(0)
    assert result.run["install"].endswith("-MVAPICH-4.1")
    assert "MVAPICH" in result.record["installs"][0]["mpi"]


def test_an_mpi_that_installs_nothing_fails_and_the_hosts_is_not_tested_in_its_place(cli):
    theirs = write(Path("theirs/MPICH-9.9.eb"), library("MPICH", "9.9", "SYSTEM").replace("'lib'", "'mpi'"))
    result = cli("test", "--offline", "--no-check", theirs).expect(1)
    assert [causes(build) for build in result.record["builds"]] == [["mpi-not-provided"], ["dependency-missing"]]
    offer = cli("pr", "--offline", theirs, "--record", result.out).stdout
    assert "Testing: build failed; on top of it, canary-1.0-system-MPICH-9.9: not built" in offer

    theirs.write_text(theirs.read_text() + "# edited\n")
    assert "the cells or their recipes" in cli("test", "--resume").expect(2).stderr


def test_an_mpi_with_a_broken_launcher_fails(cli):
    links = f"mkdir -p bin && ln -s {shutil.which('mpicc')} bin/mpicc && ln -s absent bin/mpiexec"
    more = f"postinstallcmds = ['cd %(installdir)s && {links}']\nmodextrapaths = {{'PATH': 'bin'}}"
    theirs = write(Path("theirs/MPICH-9.9.eb"), library("MPICH", "9.9", "SYSTEM", more).replace("'lib'", "'mpi'"))
    assert "mpiexec is no program" in cli("test", "--offline", "--no-check", theirs).expect(1).stdout


def test_a_new_version_of_a_library_is_tested_with_the_mpi_built_on_it(cli, tmp_path):
    system_gompi(tmp_path)
    (mpi,), (core,) = (Path("robot").glob(f"{name}-*.eb") for name in ("OpenMPI", "GCCcore"))
    toolchain = {"name": "GCCcore", "version": core.stem.removeprefix("GCCcore-")}
    mpi.write_text(mpi.read_text() + "dependencies = [('UCX', '0.1'), ('UCC', '0.1')]\n")
    write(Path("robot", f"UCX-0.1-{core.name}"), library("UCX", "0.1", toolchain))
    write(Path("robot", f"UCC-0.1-{core.name}"), library("UCC", "0.1", toolchain, "dependencies = [('UCX', '0.1')]"))
    theirs = write(Path("theirs", f"UCX-0.2-{core.name}"), library("UCX", "0.2", toolchain))
    result = cli("test", "--offline", "--no-check", "--robot", theirs).expect(0)
    assert [build["suite"] for build in result.record["builds"]] == ["UCX", "UCC", "OpenMPI", "canary"]
    assert sorted(path.name for path in Path("eb/software/UCX").iterdir()) == [f"0.2-{core.stem}"]

    # Open MPI would get round a UCX that does not load.
    broken = "postinstallcmds = ['mkdir %(installdir)s/lib', 'echo > %(installdir)s/lib/libucp.so.0']"
    write(theirs, library("UCX", "0.2", toolchain, f"{broken}\nmodextrapaths = {{'LD_LIBRARY_PATH': 'lib'}}"))
    assert cli("test", "--offline", "--no-check", theirs).expect(1).run["status"] == "failed"

    write(Path("theirs", f"UCC-0.2-{core.name}"), library("UCC", "0.2", toolchain, "dependencies = [('UCX', '0.2')]"))
    dependencies, _ = planned(cli, "theirs")
    assert dependencies[2:] == [f"{mpi.stem}-UCX-0.2-UCC-0.2"]


def planned(cli, *args):
    plan = json.loads(cli("plan", *args, "--format", "json").expect(0).stdout)
    return [each["name"] for each in plan["dependencies"]], [each["cell"] for each in plan["cells"]]


@pytest.mark.parametrize(
    ("name", "more", "cells"),
    [
        ("MPICH-5.0.1-GCC-15.2.0.eb", [], ["canary-1.0-gmpich-2026.1"]),
        ("UCX-1.19.0-GCCcore-14.3.0", [], ["canary-1.0-gompi-2025b"]),
        ("lompi-2025b.eb", ["--suite", "osu"], ["canary-1.0-lompi-2025b", "osu-micro-benchmarks-7.5.1-lompi-2025b"]),
        ("NCCL-2.27.7-GCCcore-14.3.0-CUDA-12.9.1", ["--toolchain", "foss/2025b"], ["canary-1.0-foss-2025b-cuda"]),
        ("MPICH-4.3.0-GCC-14.2.0-CUDA-12.8.0.eb", [], ["canary-1.0-GCC-14.2.0-MPICH-4.3.0-cuda"]),
        ("RCCL-2.22.3-rocm-compilers-19.0.0-ROCm-6.4.1.eb", [], ["canary-1.0-rompi-2025a-RCCL-2.22.3-rocm"]),
        (
            "NCCL-2.27.5-GCCcore-13.3.0-CUDA-12.6.0.eb",
            ["--suite", "nccl-tests", "--gpu-arch", "90"],
            ["canary-1.0-gompi-2024a-NCCL-2.27.5-cuda", "nccl-tests-2.16.3-gompi-2024a-NCCL-2.27.5-cuda"],
        ),
    ],
)
def test_what_is_built_on_top_of_upstreams_files(cli, name, more, cells):
    assert planned(cli, name, *more) == ([name.removesuffix(".eb")], cells)


def test_a_contributed_nccl_is_the_only_one_that_the_canary_loads(cli):
    (cell,) = make_plan(easyconfigs=[Path("NCCL-2.27.5-GCCcore-13.3.0-CUDA-12.6.0.eb")]).cells
    recipe = render_recipe(cell)
    findings = cli("check", write(Path(recipe.path.name), recipe.text)).stdout
    assert "('NCCL', '2.27.5'" in recipe.text
    assert not any(rule in findings for rule in ("conflict", "unresolved"))


def test_upstreams_pull_request_26447_needs_no_canary(cli):
    names = ["OSU-Micro-Benchmarks-7.5.2-gmpich-2026.1", "gmpich-2026.1", "MPICH-5.0.1-GCC-15.2.0", "zlib-1.3.1"]
    dependencies, cells = planned(cli, *names)
    assert dependencies.index(names[2]) < dependencies.index(names[1])
    assert cells == names[:1]


def test_a_part_of_the_cells_gets_only_its_own_dependencies(cli):
    names = ["gompi-2025b", "gmpich-2025b", "MPICH-4.3.2-GCC-14.3.0"]
    assert planned(cli, *names, "--cell", "*gompi*") == (names[:1], ["canary-1.0-gompi-2025b"])


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["gompi-2025c.eb"], "Did you mean 'gompi-2025"),
        (["empty"], "holds no easyconfig"),
        (["OSU-Micro-Benchmarks-7.5.1-gompi-2025b.eb", "--suite", "osu"], "cannot go with"),
        (["a-1.eb", "b-1.eb"], "depend on each other"),
        (["MPICH-4.3.2-GCC-14.3.0", "--toolchain", "gompi/2025b"], "would not use MPICH-4.3.2"),
        (["NCCL-2.27.7-GCCcore-14.3.0-CUDA-12.9.1", "--accel", "none"], "only a build for cuda uses NCCL"),
        (["OpenCoarrays-2.10.2-gompi-2025b.eb"], "no tests for OpenCoarrays"),
    ],
)
def test_mistakes_are_named(cli, args, words):
    Path("empty").mkdir()
    for name, other in ("ab", "ba"):
        write(Path(f"{name}-1.eb"), library(name, "1", "SYSTEM", f"dependencies = [('{other}', '1')]"))
    assert words in cli("plan", *args).expect(2).stderr


def test_a_bare_compiler_takes_its_mpi_from_an_external_module(cli, tmp_path, monkeypatch, mvapich):
    system_gompi(tmp_path)
    gcc = next(Path("robot").glob("GCC-*.eb")).stem.removeprefix("GCC-")
    write(Path("modules/site-mpi/4.lua"), f'prepend_path("PATH", "{mvapich}/bin")\nsetenv("MPICH_CC", "gcc")\n')
    monkeypatch.setenv("MODULEPATH", str(tmp_path / "modules"))
    toolchain = {"name": "GCC", "version": gcc, "source": "us", "mpi": {"name": "MVAPICH", "version": "4"}}
    write(Path("overlay/toolchains/ours.yaml"), json.dumps(toolchain | {"external_modules": "site-mpi/4"}))
    result = cli("test", "--offline", "--robot", "--suite", "canary", "--toolchain", f"GCC/{gcc}").expect(0)
    assert "MVAPICH" in result.record["installs"][0]["mpi"]
