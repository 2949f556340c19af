"""The three suites' own traps: recipes that build without error, and give binaries that test less than they seem to."""

import re
from collections.abc import Iterator

from benchenv.catalog import Suite
from benchenv.catalog.gpus import PLATFORM, accel_of
from benchenv.catalog.suites import Rule
from benchenv.check.source_rules import checksums_at, source_names
from benchenv.check.subject import Fault, Subject, rule
from benchenv.upstream.tree import SYSTEM

_OSU_SWITCHES = {
    "CUDA": "--enable-cuda --with-cuda=$EBROOTCUDA",
    "NCCL": "--enable-ncclomb --with-nccl=$EBROOTNCCL",
    "HIP": "--enable-rocm --with-rocm=$EBROOTHIP",
    "ROCm": "--enable-rocm --with-rocm=$EBROOTROCM",
    "RCCL": "--enable-rcclomb --with-rccl=$EBROOTRCCL",
}


def _suite(file: Subject, name: str | None = None) -> Suite | None:
    suite = file.catalog.suite_built_as(file.node.spec.name)
    return suite if suite and not suite.bundled and name in (None, suite.name) else None


def _has_mpi(file: Subject) -> bool:
    parts = [*file.tree.needs(file.node), *file.tree.parts(file.node.spec.toolchain or SYSTEM)]
    return any(node and node.moduleclass == "mpi" for node in map(file.tree.find, parts))


@rule("not-enabled")
def not_enabled(file: Subject) -> Iterator[Fault]:
    if not _suite(file, "osu-micro-benchmarks"):
        return
    for name, switches in _OSU_SWITCHES.items():
        feature = switches.split()[0].removeprefix("--enable-")
        # As in configure, the last of the options wins.
        settings = re.findall(rf"--(enable|disable)-{feature}(?:=(\S+))?(?!\S)", file.options("configopts"))
        if name in file.dependencies and (not settings or settings[-1][0] == "disable" or settings[-1][1] == "no"):
            message = f"{name} is a dependency, but configure is not told to use it"
            yield Fault(file.line("dependencies", name), message, f"Add {switches} to configopts.")


@rule("mpi-off")
def mpi_off(file: Subject) -> Iterator[Fault]:
    suite = _suite(file)
    if not suite or suite.dialect != "nccl" or not _has_mpi(file):
        return
    if "CMake" in (file.node.easyblock or "") or file.node.easyblock == "ROCmComponent":
        parameter, options = "configopts", file.options("configopts")
        release = suite.releases.get(file.node.spec.version)
        off_by_default = release is not None and "USE_MPI" in release.cmake_options
        on = re.search(r"-DUSE_MPI(:BOOL)?=(ON|1|TRUE|YES)\b", options, re.IGNORECASE)
        off = re.search(
            r"-D(NO_MPI(:BOOL)?=(ON|1|TRUE|YES)|USE_MPI(:BOOL)?=(OFF|0|FALSE|NO))\b", options, re.IGNORECASE
        )
        enabled = not off and (on or not off_by_default)
        fix = "Remove the option that turns it off." if off else "Add -DUSE_MPI=ON to configopts."
    else:
        parameter, fix = "buildopts", "Add MPI=1 and MPI_HOME to buildopts."
        enabled = re.findall(r"(?<![\w-])MPI=['\"]?(\w*)", file.options("prebuildopts", "build_cmd", "buildopts"))[
            -1:
        ] == ["1"]
    if not enabled:
        line = file.line(parameter if parameter in file.written else "toolchain")
        yield Fault(line, "it is built without MPI, so each process would run alone and still print OK", fix)


@rule("catalog-checksum")
def catalog_checksum(file: Subject) -> Iterator[Fault]:
    suite, names = _suite(file), source_names(file)
    release = suite.releases.get(file.node.spec.version) if suite else None
    listed = checksums_at(file, 0, names[0]) if release and names else []
    if release and listed and release.sha256 not in listed:
        message = f"the catalog has another checksum for this version ({release.checksum}: {release.source})"
        yield Fault(
            file.line("checksums", listed[0]), message, f"Get the archive again. It should have {release.sha256}."
        )


def _applying(file: Subject) -> list[Rule]:
    suite, versions = _suite(file), file.dependencies
    accel, ccl = accel_of(versions), versions.get("NCCL") or versions.get("RCCL")
    if not suite or not ccl:
        return []
    gcc = dict(file.tree.hierarchy(file.node.spec.toolchain or SYSTEM)).get("GCCcore")
    toolkit = versions.get("CUDA") or versions.get("HIP")
    return [each for each in suite.rules if each.applies(file.node.spec.version, accel, toolkit, ccl, gcc)]


@rule("compatibility")
def compatibility(file: Subject) -> Iterator[Fault]:
    for each in _applying(file):
        if each.patch and not file.written.get("patches") and "-std=" not in file.text:
            yield Fault(file.line("sources"), each.explanation, f"Add upstream's {each.patch.name} to patches.")
        elif each.excludes:
            yield Fault(file.line("version"), each.explanation, "Choose another version.")
    accel = accel_of(file.dependencies)
    toolkit = file.dependencies.get("CUDA") or file.dependencies.get("HIP")
    for parameter in ("cuda_compute_capabilities", "amdgcn_capabilities") if _suite(file) else ():
        for name in file.written.get(parameter) or ():
            known = file.catalog.architectures.get(name)
            if known and known.accel == accel and (reason := known.obstacle(toolkit)):
                yield Fault(file.line(parameter, name), reason, f"Remove it, or use another {PLATFORM[accel]}.")


@rule("suite-advice", level="advice")
def advice(file: Subject) -> Iterator[Fault]:
    suite = _suite(file)
    if not suite:
        return
    if file.node.spec.version not in suite.releases:
        fix = "`benchenv catalog add-version` adds it."
        yield Fault(file.line("version"), "the catalog lacks this version, so its checksum was not compared", fix)
    for each in _applying(file):
        if each.warning:
            yield Fault(file.line("version"), each.explanation, "Build it before you submit it.")
    if not (file.written.get("sanity_check_paths") or {"files": True}).get("files"):
        message = "the sanity check passes with empty folders"
        yield Fault(file.line("sanity_check_paths"), message, "List benchmark binaries under 'files'.")
    if suite.dialect == "osu" and not file.written.get("bin_lib_subdirs"):
        message = "EasyBuild's RPATH and CUDA checks look only in bin and lib, where OSU installs nothing"
        yield Fault(file.line("modextrapaths"), message, "Set bin_lib_subdirs to the benchmark folders.")
    if "CUDA" in file.dependencies and not re.search("cuda_(cc|int|sm|compute)_|NVCC_GENCODE", file.text):
        message = "the build ignores --cuda-compute-capabilities"
        yield Fault(file.line("dependencies", "CUDA"), message, "Pass them on, as `benchenv generate` does.")
    if (
        suite.dialect == "osu"
        and file.written["toolchain"]["name"] == "rompi"
        and accel_of(file.dependencies) == "none"
    ):
        yield Fault(
            file.line("toolchain"), "this build cannot use GPU buffers", "For those, generate it with --accel rocm."
        )
