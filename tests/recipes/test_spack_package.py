"""The Spack packages and environments, without Spack."""

import ast
import dataclasses
import json
import re
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace
from support import ROOT, program

from benchenv import InputError, Selection, make_plan
from benchenv.build.spack_concrete import dependencies, lacking_features, other_versions
from benchenv.catalog import load_catalog
from benchenv.check.spack_rules import _style
from benchenv.recipes import render_recipe
from benchenv.recipes.spack_environment import spec_of
from benchenv.recipes.spack_package import package_name, package_path, spack_range

SUITES = ("osu-micro-benchmarks", "nccl-tests", "rccl-tests")


def cell(suite="osu", toolchain="gompi/2025b", accel="cuda", manager="spack", archs=("90",)):
    selection = Selection((suite,), (), (toolchain,), (accel,), archs, (manager,))
    return make_plan(selection=selection).cells[0]


def committed(name):
    return (ROOT / "spack-repo" / package_path(load_catalog().suite(name))).read_text()


def versions(text):
    calls = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Call) and getattr(n.func, "id", "") == "version"]
    return {call.args[0].value: {each.arg: each.value.value for each in call.keywords} for call in calls}


@pytest.mark.parametrize("name", SUITES)
def test_each_version_has_the_catalogs_archive_and_checksum(name):
    suite, text = load_catalog().suite(name), committed(name)
    usual = re.search(r'(?m)^    url = "(.*)"', text)[1]
    template = re.sub(r"\d[\d.]*(?=\.tar|\.tgz)", "{}", usual)
    assert {v: (each["sha256"], each.get("url", template.format(v))) for v, each in versions(text).items()} == {
        v: (release.sha256, suite.archive_url(v)) for v, release in suite.releases.items() if release.sha256
    }
    assert list(_style(text)) == []


@pytest.mark.parametrize(
    ("suite", "toolchain", "accel", "switches"),
    [
        # The builtin package passes CUDA's switches.
        ("osu", "gompi/2025b", "cuda", r"--(?:enable|with)-nccl\w*"),
        ("osu", "rompi/2025a", "rocm", r"--(?:enable|with)-(?:rocm|rccl\w*)"),
        ("nccl-tests", "gompi/2025b", "cuda", r"\b(?:MPI=1|(?:MPI|CUDA|NCCL)_HOME(?==)|NVCC_GENCODE)"),
    ],
)
def test_both_package_managers_get_the_same_source_and_switches(suite, toolchain, accel, switches):
    eb, spack = (render_recipe(cell(suite, toolchain, accel, manager, ())) for manager in ("easybuild", "spack"))
    assert versions(spack.text)[spack.cell.version]["sha256"] in eb.text
    found = [set(re.findall(switches, recipe.text)) for recipe in (eb, spack)]
    assert found[0] == found[1]
    assert len(found[0]) >= 2


def test_both_set_the_options_that_the_rccl_tests_commit_knows():
    eb, spack = (render_recipe(cell("rccl-tests", "rompi/2025a", "rocm", each, ())) for each in ("easybuild", "spack"))
    names = ast.literal_eval(re.search(r'"@=2024.09"\):\s+names = (.*)', spack.text)[1])
    assert names == ["CMAKE_CXX_COMPILER", "NO_MPI", "MPI_PATH", "AMDGPU_TARGETS"]
    assert all(f"-D{name}=" in eb.text for name in names[1:])


def test_a_spec_has_the_toolchain_and_a_gpu_aware_mpi_only_where_it_is_needed():
    stack = "^cuda@12.9.1 ^nccl@2.27.7"
    assert spec_of(cell()).endswith(f"%c,cxx=gcc@14.3.0 ^openmpi@5.0.8 +cuda cuda_arch=90 {stack}")
    assert spec_of(cell(), external={"openmpi"}).endswith(f"^openmpi@5.0.8 {stack}")
    assert spec_of(cell("nccl-tests")).endswith(f"+cuda cuda_arch=90 %c,cxx=gcc@14.3.0 ^openmpi@5.0.8 {stack}")


def test_the_environment_keeps_cells_apart_and_externals_as_text(cli):
    external = {"spec": "cuda@12.9.1 # 'x': y", "prefix": "/opt/a: b"}
    Path("benchenv.yaml").write_text(json.dumps({"site": {"spack_externals": [external]}}))
    for suite in ("osu", "nccl-tests"):
        cli("generate", "--manager", "spack", "--suite", suite, "--toolchain", "gompi/2025b").expect(0)
    spack = yaml.safe_load(Path("spack-repo/spack.yaml").read_text())["spack"]
    compiler, cells = spack["specs"]
    assert (compiler["specs"], cells["needs"]) == (["gcc@14.3.0"], [compiler["group"]])
    assert (len(cells["specs"]), spack["concretizer"]["unify"], spack["view"]) == (3, False, False)
    assert spack["packages"] == {"cuda": {"externals:": [external], "buildable": False}}
    assert not Path("easyconfigs").exists()


@pytest.mark.parametrize(
    ("bounds", "expected"), [(">=13", "13:"), (">=12.4,<13", "12.4:12"), ("<2.20.0", ":2.19"), ("==6.4", "6.4:6.4")]
)
def test_ranges(bounds, expected):
    assert spack_range(bounds) == expected


def test_a_range_that_spack_lacks_is_refused():
    with pytest.raises(InputError, match="no range like"):
        spack_range("!=13")


def solved(**changes):
    parameters = {"cuda": True, "cuda_arch": ["90"]}
    nodes = {name: {"parameters": parameters} for name in ("root", "openmpi", "cuda", "nccl")}
    edges = [{"name": n, "hash": n, "parameters": {"virtuals": ["mpi"] * (n == "openmpi")}} for n in list(nodes)[1:]]
    nodes["root"] |= {"namespace": "benchenv", "name": package_name(cell().suite), "dependencies": edges}
    return [
        {"name": name, "hash": name, "version": "7.5.1"} | node | changes.get(name, {})
        for name, node in nodes.items()
        if changes.get(name, {}) is not None
    ]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"nccl": None}, ["it has no nccl"]),
        ({"openmpi": None}, ["it has no MPI"]),
        ({"nccl": {"parameters": {"cuda_arch": ["80"]}}}, ["nccl lacks cuda_arch=90"]),
        ({"openmpi": {"parameters": {"cuda": False}}}, ["openmpi is ~cuda, so it takes no device buffers"]),
        ({"root": {"namespace": "builtin"}}, ["it is builtin.osu-micro-benchmarks@7.5.1"]),
        ({"root": {"parameters": {"cuda_arch": ["90"]}}}, ["it is ~cuda"]),
    ],
)
def test_a_solve_that_lost_a_feature(changes, expected):
    assert list(lacking_features(cell(), ("9.0",), solved(**changes))) == expected


def test_an_mpi_that_the_toolchain_calls_not_gpu_aware_is_neither_asked_for_it_nor_blamed():
    mpich = cell(toolchain="gmpich/2025b")
    assert spec_of(mpich).endswith("^mpich@4.3.2 ^cuda@12.9.1 ^nccl@2.27.7")
    assert not list(lacking_features(mpich, ("9.0",), solved(openmpi={"parameters": {"cuda": False}})))


def test_an_install_with_another_nccl_says_so():
    assert not list(other_versions(cell(), solved(nccl={"version": "2.27.7-1"})))
    assert list(other_versions(cell(), solved(nccl={"version": "2.27.70-1"}))) == [
        "built with nccl@2.27.70-1, where gompi/2025b has 2.27.7"
    ]


def test_a_version_is_in_the_package_once_it_has_a_checksum():
    old = cell("rccl-tests", "rompi/2025a", "rocm", archs=())
    new = dataclasses.replace(old, version="7.14.1")
    with pytest.raises(InputError, match=r"no checksum of rccl-tests 7\.14\.1"):
        render_recipe(new)
    releases = old.suite.releases | {"7.14.1": replace(old.suite.releases["7.14.1"], sha256="0" * 64)}
    text = render_recipe(dataclasses.replace(new, suite=replace(old.suite, releases=releases))).text
    assert list(versions(text)) == ["2024.09", "7.14.1"]
    assert versions(text)["7.14.1"]["url"].endswith("therock-7.14.1.tar.gz")
    assert '"@7:7 ^hip@:6"' in text
    assert re.search(r'"@=7.14.1"\):\s+return .*"projects/rccl-tests"', text)
    assert re.search(r'"@=7.14.1"\):\s+names = \[[^]]*"CMAKE_TOOLCHAIN_FILE"', text)
    assert list(_style(text)) == []


def test_rules_cover_builtins_other_versions_and_leave_osu_without_xccl_alone():
    text = committed("osu-micro-benchmarks")
    assert re.findall(r'conflicts\("(@[^"]*)"', text) == [
        "@:7.5.1 +cuda ^cuda@13:",
        "@7.1:7.1 +cuda +xccl",
        "@:7.2 +rocm +xccl",
    ]
    flags = dict(re.findall(r'satisfies\("(.*)"\):\s+flags.append\("(.*)"\)', text))
    assert (flags["@=7.3 +cuda"], flags["@7.3:7.5.1 +rocm %gcc@15:"]) == ("-fcommon", "-std=gnu17")


def test_a_locked_node_has_no_path():
    described = dependencies(solved(cuda={"external": {"path": "/opt/cuda"}}))
    assert described["cuda"].endswith(" external")
    assert "/" not in str(described)


def test_an_old_or_absent_spack_gets_a_message(cli, monkeypatch):
    monkeypatch.setenv("SPACK_ROOT", str(Path("old").absolute()))
    program(Path("old/bin/spack"), "echo 0.23.1")
    assert (
        "is Spack 0.23.1, and benchenv's packages need Spack 1.0" in cli("test", "--manager", "spack").expect(2).stderr
    )
    Path("benchenv.yaml").write_text("site: {spack: no-such-spack}")
    assert "no-such-spack was not found" in cli("test", "--manager", "spack").expect(2).stderr


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("# SPDX", "# spdx", "spack-header"),
        ("import *", "import * ", "spack-style"),
        ("import *", "import *  # " + "x" * 99, "spack-style"),
        ("sha256=", "md5=", "spack-checksum"),
        ('sha256="', 'sha256=None, md5="', "spack-checksum"),
        ('sha256="', 'sha256="", md5="', "spack-checksum"),
        ("from spack.package import *", "(x := 1)", "parse"),
    ],
)
def test_a_break_of_upstreams_style(old, new, rule):
    assert [each.cause for each in _style(committed("nccl-tests").replace(old, new, 1))] == [rule]
