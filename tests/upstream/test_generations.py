"""The shipped toolchains and the generated recipes, held against the installed easyconfigs tree."""

import re
from pathlib import Path

import pytest
from easybuild.framework.easyconfig.parser import EasyConfigParser
from msgspec.structs import replace
from support import ROOT, write

from benchenv.catalog import load_catalog
from benchenv.upstream.generations import derive_toolchain
from benchenv.upstream.layout import easyconfigs_of, installed_tree
from benchenv.upstream.tree import Tree

CATALOG = load_catalog()
TREE = Tree([installed_tree()])
UPSTREAM = [path for name in ("OSU-Micro-Benchmarks", "NCCL-tests") for path in easyconfigs_of(name, TREE.roots)]


def read(path):
    """Upstream's reading of a file, with the suffix put in the place of the variable or template for it."""
    values = EasyConfigParser(str(path)).get_config_dict()
    options = f"{values.get('configopts', '')} {values.get('buildopts', '')}".split()
    same = ("easyblock", "name", "version", "versionsuffix", "toolchain", "toolchainopts", "moduleclass")
    return {key: values.get(key) for key in (*same, "source_urls", "sources", "checksums", "dependencies")} | {
        "file": path.name,
        "patches": [patch % values for patch in values.get("patches", ())],
        "switches": [option for option in options if not option.startswith("NVCC_GENCODE=")],
    }


@pytest.mark.parametrize("shipped", [t for t in CATALOG.toolchains.values() if not t.is_host], ids=lambda t: t.label)
def test_each_shipped_toolchain_is_what_the_tree_gives(shipped):
    if "archived" in shipped.note:
        assert shipped.label not in [str(node.spec) for node in TREE.all_of(shipped.name)]
        return
    derived = derive_toolchain(shipped.label, TREE, CATALOG, shipped.source)
    assert derived.suites.items() <= shipped.suites.items()
    assert replace(derived, suites=shipped.suites, default=shipped.default) == shipped


def test_every_generation_of_the_tree_is_shipped():
    nodes = [node for name in ("gompi", "rompi", "gmpich", "iimpi") for node in TREE.all_of(name)]
    # Dated releases of iimpi are candidates for a generation, not generations.
    labels = {str(node.spec) for node in nodes if not re.fullmatch(r"iimpi/\d+\.\d\d", str(node.spec))}
    assert labels - set(CATALOG.toolchains) == set()


@pytest.mark.parametrize("theirs", UPSTREAM, ids=lambda path: path.stem)
def test_each_of_upstreams_easyconfigs_is_reproduced(cli, theirs):
    spec = TREE.read(theirs).spec
    accel = "cuda" if "CUDA" in spec.suffix else "none"
    cell = ["--suite", spec.name, "--version", spec.version, "--toolchain", "/".join(spec.toolchain), "--accel", accel]
    (ours,) = map(Path, cli("generate", *cell).expect(0).stdout.split())
    assert read(ours) == read(theirs)
    folders = [
        set(EasyConfigParser(str(path)).get_config_dict().get("modextrapaths", {"PATH": ()})["PATH"])
        for path in (theirs, ours)
    ]
    assert folders[0] <= folders[1]


def test_the_archived_generation_of_pull_request_15343(cli):
    result = cli("generate", "--suite", "osu", "--version", "5.9", "--toolchain", "gompi/2021a", "--accel", "cuda")
    path = Path(result.expect(0).stdout.strip())
    assert path.name == "OSU-Micro-Benchmarks-5.9-gompi-2021a-CUDA-11.3.1.eb"
    assert [entry[:2] for entry in read(path)["dependencies"]] == [
        ("CUDA", "11.3.1"),
        ("NCCL", "2.10.3"),
        ("UCX-CUDA", "1.10.0"),
    ]
    assert "old robot path" in result.stderr
    assert "old robot path" in cli("check", path).expect(1).stdout


def test_the_committed_tree_fills_upstreams_gaps():
    names = [path.name for path in ROOT.glob("easyconfigs/*/*/*.eb")]
    with_cuda = {node.spec.toolchain[1] for node in TREE.all_of("UCC-CUDA")}
    ours = {
        CATALOG.toolchain(re.search(r"gompi-[^-]+", name)[0]).gcccore for name in names if name.startswith("NCCL-tests")
    }
    assert ours == with_cuda
    assert sorted(name.split("-")[0] for name in names if "rompi-2025a-ROCm" in name) == ["OSU", "RCCL"]


def test_a_new_generation_is_a_data_change(cli):
    def easyconfig(name, version, toolchain="SYSTEM", label="", more=""):
        text = f"name = '{name}'\nversion = '{version}'\ntoolchain = {toolchain}\n{more}"
        write(Path("tree", name, f"{name}-{version}{label}.eb"), text)

    easyconfig("GCCcore", "17.1.0")
    easyconfig("GCC", "17.1.0", more="dependencies = [('GCCcore', version)]")
    easyconfig("OpenMPI", "6.10", "('GCC', '17.1.0')", "-GCC-17.1.0", "moduleclass = 'mpi'")
    parts = "[('GCC', '17.1.0'), ('OpenMPI', '6.10', '', ('GCC', '17.1.0'))]"
    easyconfig("gompi", "2030.10", more=f"easyblock = 'Toolchain'\ndependencies = {parts}")
    for cuda in ("14.0.0", "14.1.0"):
        parts = f"[('CUDA', '{cuda}', '', SYSTEM), ('NCCL', '3.1', '-CUDA-%(cudaver)s'), ('UCX-CUDA', '2.0')]"
        easyconfig(
            "UCC-CUDA", "2.0", "('GCCcore', '17.1.0')", f"-GCCcore-17.1.0-CUDA-{cuda}", f"dependencies = {parts}"
        )

    add = ("catalog", "add-toolchain", "--tree", "tree", "--overlay", "ours")
    assert "Did you mean 'gompi/2030.10'" in cli(*add, "gompi/2030.1").expect(2).stderr
    assert "several CUDA stacks" in cli(*add, "gompi/2030.10").expect(2).stderr
    cli(*add, "gompi/2030.10", "--cuda", "14.1.0").expect(0)
    assert "differs" in cli(*add, "gompi/2030.10", "--cuda", "14.0.0").expect(2).stderr
    write(Path("benchenv.yaml"), "site: {overlay: ours}")
    path = Path(cli("generate", "--suite", "nccl-tests", "--toolchain", "gompi/2030.10").expect(0).stdout.strip())
    assert path.name == "NCCL-tests-2.19.6-gompi-2030.10-CUDA-14.1.0.eb"
    assert "OpenMPI 6.10, CUDA 14.1.0, NCCL 3.1" in cli("catalog", "list").expect(0).stdout
