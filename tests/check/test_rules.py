"""One deliberate break of each rule, in a file that is otherwise as benchenv generates it."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support import ROOT, write

from benchenv import check_files
from benchenv.check.easyconfig import RULES
from benchenv.check.worker import MAX_BYTES
from benchenv.upstream.layout import installed_tree

OSU = "OSU-Micro-Benchmarks-7.5.1-gompi-2025b.eb"
CUDA = "OSU-Micro-Benchmarks-7.5-gompi-2024a-CUDA-12.6.0.eb"
PATCHED = "OSU-Micro-Benchmarks-7.5.2-gompi-2026.1-CUDA-13.3.0.eb"
ROCM = "OSU-Micro-Benchmarks-7.5-rompi-2025a-ROCm-6.4.1.eb"
NCCL = "NCCL-tests-2.18.5-gompi-2026.1-CUDA-13.3.0.eb"
RCCL = "RCCL-tests-2024.09-rompi-2025a-ROCm-6.4.1.eb"
END = "moduleclass = "
BARE_PATCH = "--- a\n+++ b\n"


@dataclass
class Break:
    rule: str
    base: str
    old: str = END
    new: str = END
    #: Text on the line that the finding must name.
    at: str | None = None
    name: str = ""
    beside: dict = field(default_factory=dict)
    mode: int = 0o644
    also: tuple = ()


def added(rule, text, base=OSU, **more):
    return Break(rule, base, END, f"{text}\n{END}", **{"at": text.split("\n")[-1], **more})


def patched(rule, content, listed):
    digest = hashlib.sha256(listed.encode()).hexdigest()
    new = f"patches = ['a.patch']\nchecksums += ['{digest}']"
    return added(rule, new, at=None, beside={"a.patch": content} if content else {})


BREAKS = [
    Break("file-name", OSU, name="osu.eb"),
    Break("location", OSU, name=f"easyconfigs/p/perf/{OSU}"),
    Break("name-case", NCCL, "'NCCL-tests'", "'nccl-tests'", "name =", NCCL.replace("NCCL", "nccl")),
    Break(
        "module-name",
        OSU,
        "name = 'OSU-Micro-Benchmarks'",
        "name = 'OMB'\nmodaltsoftname = 'OSU-Micro-Benchmarks'",
        "modalt",
        "OMB-7.5.1-gompi-2025b.eb",
    ),
    Break("permissions", OSU, mode=0o755),
    Break("permissions", OSU, mode=0o600),
    added("style", f"# {'long ' * 30}line"),
    added("style", "maxparallel = 1 "),
    added("pyflakes", "import os", also=("style",)),
    added("pyflakes", "local_x = f'plain'"),
    added("parse", "local_x = (local_y := 1)"),
    added("parse", "local_x = f'{name=}'"),
    added("parse", "local_x = undefined", also=("pyflakes",)),
    added("parse", "raise SystemExit(0)", at=None),
    added("parse", "__import__('os')._exit(0)", at=None),
    added("parse", "modextrapath = {}"),
    Break("parse", OSU, "'usempi'", "'use_mpi'", "toolchainopts"),
    Break("parse", OSU, "homepage =", "local_homepage ="),
    Break("parse", OSU, "easyblock =", "\ufeffeasyblock ="),
    added("parse", "#" * MAX_BYTES, at=None),
    added("blocks", "[name]", also=("moduleclass",)),
    added("local-variable", "folders = []"),
    added("redefined", "version = '7.5.1'", at=None),
    added("deprecated", "parallel = 1"),
    added("root-variable", "modextravars = {'OSU': '$root'}"),
    Break("easyblock", OSU, "easyblock = 'ConfigureMake'\n\n", ""),
    Break("easyblock", OSU, "'ConfigureMake'", "'ConfigurMake'", "easyblock"),
    Break("moduleclass", OSU, "'perf'", "'base'", END),
    Break("moduleclass", OSU, "'perf'", "'benchmark'", END),
    Break("moduleclass", OSU, END, "local_class = "),
    Break("checksums", OSU, "checksums =", "local_sums =", "sources ="),
    added("checksums", "checksums[0] = None", at="checksums ="),
    added("checksums", "checksums[0] = checksums[0][:32]", at="checksums ="),
    added("checksums", "checksums.reverse()", PATCHED, at="checksums ="),
    patched("patches", None, "Why\n"),
    patched("patches", "Changed\n", "Why\n"),
    patched("patch-description", BARE_PATCH, BARE_PATCH),
    added("fetch-skipped", "skipsteps = ['fetch']"),
    Break("download", OSU, "source_urls =", "local_urls =", "sources ="),
    Break("sanity-paths", OSU, "sanity_check_paths =", "local_paths ="),
    Break("sanity-paths", OSU, "    'dirs': [],\n", "", "sanity_check_paths", also=("round-trip",)),
    added("sanity-paths", "sanity_check_paths['files'] = []", at="sanity_check_paths"),
    Break("system-toolchain", CUDA, "SYSTEM", "True", "True),"),
    Break(
        "binutils",
        OSU,
        "'gompi', 'version': '2025b'}\ntoolchainopts = {'usempi': True}",
        "'GCCcore', 'version': '14.3.0'}",
        "toolchain",
        OSU.replace("gompi-2025b", "GCCcore-14.3.0"),
    ),
    added("openssl", "osdependencies = [OS_PKG_OPENSSL_DEV]"),
    added("cpath", "modextrapaths['CPATH'] = 'include'"),
    added("cmake-options", "configopts += ' -DCMAKE_BUILD_TYPE=Debug'", RCCL),
    added("cmake-options", "configopts += ' -DCMAKE_INSTALL_LIBDIR=lib'", RCCL),
    added("round-trip", "modextravars = {'OSU': object()}", at=None),
    Break("https", OSU, "https://mvapich.cse.ohio-state.edu/download", "http://example.org", "source_urls"),
    Break("unresolved", NCCL, "'2.30.4'", "'2.99.9'", "2.99.9"),
    Break("unresolved", OSU, "'2025b'", "'2031a'", "toolchain", OSU.replace("2025b", "2031a")),
    Break("unresolved", RCCL, "'3.31.3'", "'3.99'", "3.99"),
    Break("conflict", CUDA, "'2.22.3'", "'2.27.5'", "2.27.5"),
    added("one-version", "dependencies = [('Boost', '9.9')]"),
    Break("not-enabled", CUDA, "--enable-cuda ", "", "('CUDA'"),
    Break("not-enabled", CUDA, "--enable-ncclomb ", "", "('NCCL'"),
    added("not-enabled", "configopts += ' --disable-cuda'", CUDA, at="('CUDA'"),
    Break("not-enabled", ROCM, "--enable-rocm ", "", "('HIP'"),
    Break("mpi-off", NCCL, " MPI=1", "", "buildopts = 'V"),
    Break("mpi-off", NCCL, " MPI=1", " MPI=0", "buildopts = 'V"),
    Break("mpi-off", RCCL, "NO_MPI=OFF", "NO_MPI=ON", "configopts ="),
    Break("mpi-off", RCCL, "NO_MPI=OFF", 'NO_MPI="ON"', "configopts ="),
    Break("mpi-off", NCCL, "VERBOSE=1 MPI=1", "VERBOSE=1 # MPI=1", also=()),
    added("mpi-off", "prebuildopts += 'MPI=1 && '\nbuildopts += ' MPI='", NCCL, at=None),
    Break(
        "gpu-dependencies",
        OSU,
        "version = '7.5.1'",
        "version = '7.5.1'\nversionsuffix = '-CUDA-12.9.1'",
        "suffix",
        OSU.replace(".eb", "-CUDA-12.9.1.eb"),
    ),
    Break("gpu-dependencies", ROCM, "'-ROCm-6.4.1'", "'-ROCm-7.0'", "suffix", ROCM.replace("6.4.1", "7.0")),
    Break("gpu-dependencies", NCCL, "    ('NCCL', '2.30.4', versionsuffix),\n", "", "dependencies"),
    Break("templates", NCCL, "space_sep", "spce_sep", "spce"),
    Break("compatibility", NCCL, "'7.5', ", "'sm_75', ", "sm_75"),
    added("checksums", "checksums[1] = None", PATCHED, at="checksums ="),
    added("patches", "patches = ['a.diff']\nchecksums += ['a' * 64]", at="patches"),
    added("catalog-checksum", "checksums[0] = (checksums[0], 'a' * 64)", at=None),
    Break("catalog-checksum", OSU, "160d0d", "061d0d", "checksums"),
    Break(
        "compatibility",
        NCCL,
        "'2.18.5'",
        "'2.16.3'",
        "version =",
        NCCL.replace("2.18.5", "2.16.3"),
        also=("catalog-checksum",),
    ),
    Break("compatibility", PATCHED, "patches = [", "local_patches = [", "sources =", also=("checksums",)),
    Break("compatibility", NCCL, "'7.5', ", "'7.0', ", "'7.0'"),
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """All the breaks go through one call, in which none may affect another."""
    top = tmp_path_factory.mktemp("breaks")
    paths = []
    for index, each in enumerate(BREAKS):
        text = next(ROOT.glob(f"easyconfigs/*/*/{each.base}")).read_text()
        assert each.old in text
        paths.append(write(top / f"case{index}" / (each.name or each.base), text.replace(each.old, each.new)))
        paths[-1].chmod(each.mode)
        for name, content in each.beside.items():
            write(paths[-1].with_name(name), content)
    write(top / "robot/Boost-9.9-GCC-14.3.0.eb", "name = 'Boost'\nversion = '9.9'\ntoolchain = ('GCC', '14.3.0')\n")
    return check_files(paths, robot_paths=[top / "robot"])


@pytest.mark.parametrize("index", range(len(BREAKS)), ids=[f"{each.rule}-{n}" for n, each in enumerate(BREAKS)])
def test_a_break_is_rejected_by_its_rule_alone(results, index):
    each, result = BREAKS[index], results[index]
    errors = [finding for finding in result.findings if finding.severity == "error"]
    assert {finding.cause for finding in errors} == {each.rule, *each.also}, errors
    finding = next(finding for finding in errors if finding.cause == each.rule)
    assert "could not be applied" not in finding.evidence
    assert (each.at or "") in Path(result.path).read_text().split("\n")[finding.line - 1]


def test_every_rule_has_a_break_and_is_in_the_manual():
    names = {rule.name for rule in RULES} | {"parse", "easyblock"}
    assert names - {each.rule for each in BREAKS} == {"suite-advice"}
    manual = (ROOT / "docs/check.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_unusual_but_valid_files_pass(cli):
    def changed(base, old, new):
        text = next(ROOT.glob(f"easyconfigs/*/*/{base}")).read_text()
        assert old in text
        return write(Path("my/easyconfigs", base), text.replace(old, new))

    changed(OSU, "\n", "\r\n")
    changed(CUDA, "--enable-cuda", '"--enable-cuda"')
    changed(NCCL, "'\nbuildopts = 'VERBOSE=1 MPI=1", "'\nprebuildopts += 'export MPI=1 && '\nbuildopts = 'VERBOSE=1")
    assert "3 passed" in cli("check", "my", write(Path("a.patch"), ")")).expect(0).stdout


def test_our_own_files_pass(cli):
    assert " 0 failed" in cli("check", ROOT / "easyconfigs").expect(0).stdout


@pytest.mark.slow
def test_upstreams_files_pass_with_advice(cli):
    tree = installed_tree()
    others = sorted(tree.glob("?/*/*.eb"))[::150]
    others += [min(tree.glob(f"?/{name}/*.eb")) for name in ("Geneformer", "NWChem", "R-crumble", "nvompi")]
    others += tree.glob("e/ELPA/*NVHPC-25*.eb")
    result = cli("check", tree / "o/OSU-Micro-Benchmarks", tree / "n/NCCL-tests", *others, "--format", "json")
    files = json.loads(result.expect(0).stdout)["files"]
    assert "passes with empty folders" in str(files[0]["findings"])


def test_a_finding_names_file_line_and_fix(cli):
    write(Path(CUDA), (installed_tree() / "o/OSU-Micro-Benchmarks" / CUDA).read_text().replace("'2.22.3'", "'2.99'"))
    line = next(n for n, text in enumerate(Path(CUDA).read_text().split("\n"), 1) if "2.99" in text)
    first, second, *_ = cli("check", CUDA).expect(1).stdout.splitlines()
    assert first == f"{CUDA}:{line}: error: NCCL 2.99-CUDA-12.6.0 has no easyconfig [unresolved]"
    assert "2.22.3-GCCcore-13.3.0-CUDA-12.6.0" in second


def test_the_files_of_one_contribution_can_depend_on_each_other(cli):
    nccl = next(installed_tree().glob("n/NCCL/NCCL-2.30.4-GCCcore-15.2.0-CUDA-13.3.0.eb"))
    new = write(Path(nccl.name.replace("2.30.4", "2.99")), nccl.read_text().replace("'2.30.4'", "'2.99'"))
    tests = write(Path(NCCL), next(ROOT.glob(f"easyconfigs/*/*/{NCCL}")).read_text().replace("'2.30.4'", "'2.99'"))
    assert [check_files(files)[0].passed for files in ([tests], [tests, new])] == [False, True]


def test_a_missing_file_or_an_empty_folder_exits_2(cli):
    assert "no such file" in cli("check", "absent.eb").expect(2).stderr
    assert "holds no easyconfig" in cli("check", ".").expect(2).stderr
