"""The patch to Spack's builtin packages, on small packages of our own and with no Spack."""

import json
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import program, write
from support.records import record, run

from benchenv import InputError, Selection, make_plan
from benchenv.config import Site
from benchenv.contribute.spack import spack_contribution
from benchenv.record.model import Install

PACKAGES = "repos/spack_repo/builtin/packages"
HEAD = """\
# Copyright Spack Project Developers.
# SPDX-License-Identifier: (Apache-2.0 OR MIT)

from spack_repo.builtin.build_systems.generic import Package

from spack.package import *


"""
SUM = f'sha256="{"0" * 64}"'
NCCL = f"""{HEAD}class NcclTests(Package, CudaPackage):
    maintainers("someone")

    version("main", branch="main")
    # The last good one.
    version("2.17.6", {SUM})
    with default_args(deprecated=True):
        version("1.0", {SUM})

    depends_on("nccl")  # ünïcode

    def install(self, spec, prefix):
        pass


def helper():
    pass
"""
OSU = f"""{HEAD}class OsuMicroBenchmarks(Package, CudaPackage, ROCmPackage):
    version("7.4", {SUM})
    variant("xccl", default=True)

    def configure_args(self):
        words = []
        return words
"""
RCCL = f"""{HEAD}class RcclTests(Package):
    version("main", branch="main")

    def cmake_args(self):
        return [
            "-DA=1",
        ]
"""
TEXTS = {"nccl-tests": NCCL, "osu-micro-benchmarks": OSU, "rccl-tests": RCCL}


@pytest.fixture(autouse=True)
def _spack(monkeypatch):
    builtin = Path("checkout", PACKAGES).parent.absolute()
    answers = f'*--version) echo 1.2.0 ;; *"repo list") echo "[+] builtin v2.2 {builtin}" ;; *) echo PKG-DIRECTIVES ;;'
    program(Path("spack/bin/spack"), f'case "$*" in {answers} esac')
    monkeypatch.setenv("SPACK_ROOT", str(Path("spack").absolute()))


def contribute(name, text, version=(), record=None):
    """Returns the contribution, and the package after `git apply`."""
    package = write(Path("checkout", PACKAGES, name.replace("-", "_"), "package.py"), text)
    cells = make_plan(selection=Selection(name, version, "host", managers="spack")).cells
    made = spack_contribution(cells, Site(), Path("out"), record)
    if made.diff:
        subprocess.run(["git", "init", "-q", "checkout"], check=True)
        subprocess.run(["git", "apply", "../out/spack-repo/spack-packages.patch"], cwd="checkout", check=True)
    return made, package.read_text()


@pytest.mark.parametrize("name", TEXTS)
def test_the_patch_applies_only_adds_and_is_not_made_twice(name):
    made, patched = contribute(name, TEXTS[name])
    assert made.argv[:3] == ("gh", "pr", "create")
    assert "git apply" in made.first
    assert patched == Path(made.checked[0].path).read_text()
    remaining = iter(patched.splitlines())
    assert all(line in remaining for line in TEXTS[name].splitlines())
    assert "    def test_" in patched.partition("def helper")[0]

    again, _ = contribute(name, patched)
    assert (again.present, again.diff, again.argv) == ((name,), "", ())


def test_new_versions_go_in_order_and_a_comment_stays_with_its_line():
    made, patched = contribute("nccl-tests", NCCL, "2.13.6")
    lines = [line.strip().partition(",")[0] for line in patched.splitlines() if "version(" in line or "good" in line]
    assert lines == [
        *(f'version("{each}"' for each in ("main", "2.19.6", "2.18.5", "2.17.10")),
        "# The last good one.",
        *(f'version("{each}"' for each in ("2.17.6", "2.13.6", "1.0")),
    ]
    assert '\n    version("2.13.6"' in patched
    assert "Left alone: 2.17.6, for which benchenv has another checksum" in made.description


def test_what_builtin_has_in_its_own_words_is_not_added():
    own = """\
    conflicts("^cuda@13:", when="@:2.16")
    for a in archs:
        depends_on("nccl cuda_arch=%s" % a, when="cuda_arch=%s" % a)

    def test_mine(self):
        pass

    def install"""
    made, _ = contribute("nccl-tests", NCCL.replace("    def install", own))
    assert [line[:13] for line in made.diff.splitlines()[2:] if line.startswith("+")] == ["+    version("] * 3


def test_osu_gets_the_rocm_switch_and_nothing_about_a_variant_that_it_lacks():
    _, patched = contribute("osu-micro-benchmarks", OSU.replace('"xccl"', '"other"'))
    assert '            words += ["--enable-rocm"]\n        return words\n' in patched
    assert "xccl" not in patched


def test_what_does_not_fit_is_named_and_left_out():
    made, patched = contribute("rccl-tests", RCCL.replace('"-DA=1",', '"-DA=1"'))
    assert "Left out: 2024.09, because cmake_args would have to be rewritten" in made.description
    assert "2024.09" not in patched
    with pytest.raises(InputError, match="Left out: 2024"):
        contribute("rccl-tests", patched)


@pytest.mark.parametrize(
    ("text", "version", "message"),
    [
        (NCCL, "2.21.1", "no checksum of nccl-tests 2.21.1"),
        (NCCL.replace("NcclTests", "Other"), (), "with a class NcclTests"),
        (NCCL + "(\n", (), "not Python"),
        (NCCL.rstrip(), (), "line feed"),
    ],
)
def test_bad_input(text, version, message):
    with pytest.raises(InputError, match=message):
        contribute("nccl-tests", text, version)
    assert not Path("out").exists()


def test_a_result_is_claimed_only_for_an_install_of_the_patched_text():
    patched = contribute("nccl-tests", NCCL)[1]
    prefix = Path("prefix").absolute()
    install = Install("x", "nccl-tests", "2.19.6", "cuda", "spec", str(prefix))
    tested = replace(record(), builds=(), installs=(install,), runs=(replace(run(), install="x", status="failed"),))

    def description(namespace, text):
        write(prefix / ".spack/spec.json", json.dumps({"spec": {"nodes": [{"namespace": namespace}]}}))
        write(prefix / ".spack/repos/spack_repo/builtin/packages/nccl_tests/package.py", text)
        return contribute("nccl-tests", NCCL, record=tested)[0].description

    assert "2.19.6 (accelerator: cuda) was built, 1 failed" in description("builtin", patched)
    assert "has not been built or run" in description("builtin", NCCL)
    assert "has not been built or run" in description("benchenv", patched)
