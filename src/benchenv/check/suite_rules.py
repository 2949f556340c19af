"""Rules for the three suites: they find recipes that build, but whose binaries test less than they seem to."""

import re
from collections.abc import Iterator

from benchenv.base.names import suggest
from benchenv.catalog import Suite
from benchenv.catalog.gpus import PLATFORM, accel_of, canonical_architecture
from benchenv.catalog.suites import Rule
from benchenv.check.easyconfig import Easyconfig, Fault, rule
from benchenv.check.source_rules import checksums_at, located_patches, source_names
from benchenv.upstream.toolchain_names import mpi_of
from benchenv.upstream.tree import SYSTEM

_OSU_SWITCHES = {
    "CUDA": "--enable-cuda --with-cuda=$EBROOTCUDA",
    "NCCL": "--enable-ncclomb --with-nccl=$EBROOTNCCL",
    "HIP": "--enable-rocm --with-rocm=$EBROOTHIP",
    "ROCm": "--enable-rocm --with-rocm=$EBROOTROCM",
    "RCCL": "--enable-rcclomb --with-rccl=$EBROOTRCCL",
}


def _suite(file: Easyconfig, name: str | None = None) -> Suite | None:
    suite = file.catalog.suite_built_as(file.node.spec.name)
    return suite if suite and not suite.bundled and name in (None, suite.name) else None


def has_mpi(file: Easyconfig) -> bool:
    parts = [*file.tree.needs(file.node), *file.tree.parts(file.node.spec.toolchain or SYSTEM)]
    return any(node and (node.moduleclass == "mpi" or mpi_of(node, file.tree)) for node in map(file.tree.find, parts))


def _last(words: list[str], pattern: str) -> tuple[str | None, ...] | None:
    """The groups of the last word that matches. For configure, make and CMake alike, the last setting wins."""
    return next((match.groups() for word in reversed(words) if (match := re.fullmatch(pattern, word))), None)


def _cmake_switch(words: list[str], name: str) -> bool | None:
    setting = _last(words, rf"(?:-D)?{name}(?::BOOL)?=(.*)")
    return None if setting is None else (setting[0] or "").upper() in ("ON", "1", "TRUE", "YES", "Y")


@rule("gpu-dependencies")
def gpu_dependencies(file: Easyconfig) -> Iterator[Fault]:
    suite, spec = _suite(file), file.node.spec
    if not suite:
        return
    loaded = {each.name: each.version for each, _ in file.tree.walk(file.tree.needs(file.node))}
    for platform, version in re.findall(r"-(CUDA|ROCm)-([\d.]+)", spec.suffix):
        names = ("CUDA",) if platform == "CUDA" else ("HIP", "ROCm")
        # A dependency's own CUDA does not make this a CUDA build. That of a toolchain such as NVHPC does.
        own = {part.name: part.version for part in file.tree.parts(spec.toolchain or SYSTEM)} | file.dependencies
        used = [own.get(name) for name in names if name in own or (name in loaded and "NVHPC" in own)]
        if (not used and not file.node.external_modules) or (used and used[0] and version not in used):
            has = f"has version {used[0]}" if used else "is not among its dependencies"
            message = f"the suffix says {platform} {version}, but {names[0]} {has}"
            yield Fault(file.line("versionsuffix"), message, "Make the suffix and the dependencies agree.")
    library = {"cuda": "NCCL", "rocm": "RCCL"}.get(suite.accels[0])
    if library and not ({library, "NVHPC"} & set(loaded) or spec.toolchain == SYSTEM or file.node.external_modules):
        yield Fault(
            file.line("dependencies"), f"nothing gives it {library} at run time", f"Add {library} to dependencies."
        )


@rule("not-enabled")
def not_enabled(file: Easyconfig) -> Iterator[Fault]:
    if not _suite(file, "osu-micro-benchmarks"):
        return
    for name, switches in _OSU_SWITCHES.items():
        feature = switches.split()[0].removeprefix("--enable-")
        setting = _last(file.words("configopts"), rf"--((?:en|dis)able)-{feature}(=no)?(?:=.*)?")
        if name in file.dependencies and setting != ("enable", None):
            message = f"{name} is a dependency, but configure is not told to use it"
            yield Fault(file.line("dependencies", name), message, f"Add {switches} to configopts.")


@rule("mpi-off")
def mpi_off(file: Easyconfig) -> Iterator[Fault]:
    suite = _suite(file)
    if not suite or suite.dialect != "nccl" or not has_mpi(file):
        return
    if "CMake" in (file.node.easyblock or "") or file.node.easyblock == "ROCmComponent":
        parameter, words = "configopts", file.words("configopts")
        release = suite.releases.get(file.node.spec.version)
        use, no = _cmake_switch(words, "USE_MPI"), _cmake_switch(words, "NO_MPI")
        off = no or use is False
        enabled = not off and bool(use or not (release and "USE_MPI" in release.cmake_options))
        fix = "Remove the option that turns it off." if off else "Add -DUSE_MPI=ON to configopts."
    else:
        parameter, fix = "buildopts", "Add MPI=1 and MPI_HOME to buildopts."
        # make sees a variable that is exported, or set just before its name, or among its arguments.
        commands = re.split(r"&&|;", " ".join(file.words("prebuildopts")))
        seen = [word for command in commands if command.split()[:1] == ["export"] for word in command.split()]
        enabled = _last([*seen, *commands[-1].split(), *file.words("build_cmd", "buildopts")], "MPI=(.*)") == ("1",)
    if not enabled:
        line = file.line(parameter if parameter in file.written else "toolchain")
        yield Fault(line, "it is built without MPI, so each process would run alone and still print OK", fix)


@rule("catalog-checksum")
def catalog_checksum(file: Easyconfig) -> Iterator[Fault]:
    suite, names = _suite(file), source_names(file)
    release = suite.releases.get(file.node.spec.version) if suite else None
    listed = checksums_at(file, 0, names[0]) if release and release.sha256 and names else []
    listed = [each for each in listed if release and each != release.sha256]
    if release and listed and not _from_git(file):
        message = f"the catalog has another checksum for this version ({release.checksum}: {release.source})"
        yield Fault(
            file.line("checksums", listed[0]), message, f"Get the archive again. It should have {release.sha256}."
        )


def _from_git(file: Easyconfig) -> bool:
    return "git_config" in str(file.written.get("sources"))


def _applying(file: Easyconfig) -> list[Rule]:
    parts = file.tree.parts(file.node.spec.toolchain or SYSTEM) if "--enable-cuda" in file.text else ()
    suite, versions = _suite(file), {part.name: part.version for part in parts} | file.dependencies
    accel, ccl = accel_of(versions), versions.get("NCCL") or versions.get("RCCL")
    if not suite:
        return []
    # A rule for OSU is about its NCCL and RCCL benchmarks, unless it names versions of CUDA or ROCm.
    rules = [each for each in suite.rules if suite.dialect != "osu" or ccl or each.toolkits]
    gcc = dict(file.tree.hierarchy(file.node.spec.toolchain or SYSTEM)).get("GCCcore")
    toolkit = versions.get("CUDA") or versions.get("HIP")
    return [each for each in rules if each.applies(file.node.spec.version, accel, toolkit, ccl, gcc)]


@rule("compatibility")
def compatibility(file: Easyconfig) -> Iterator[Fault]:
    patches = [name for _, name, _ in located_patches(file)]
    for each in _applying(file):
        if each.patch and each.patch.name not in patches and not file.search(r"^[^#]*(-std=|'cstd')"):
            yield Fault(file.line("sources"), each.explanation, f"Add upstream's {each.patch.name} to patches.")
        elif each.cflags and each.cflags not in file.text and not file.search(r"^[^#]*'cstd'"):
            yield Fault(file.line("toolchainopts"), each.explanation, f"Add {each.cflags} to its extra_cflags.")
        elif each.excludes:
            yield Fault(file.line("version"), each.explanation, "Choose another version.")
    accel = accel_of(file.dependencies)
    toolkit = file.dependencies.get("CUDA") or file.dependencies.get("HIP")
    for parameter in ("cuda_compute_capabilities", "amdgcn_capabilities") if _suite(file) else ():
        for name in file.written.get(parameter) or ():
            known = file.catalog.architectures.get(name)
            if not known:
                fix = suggest(canonical_architecture(name), file.catalog.architectures)
                yield Fault(file.line(parameter, name), f"{name} is no architecture as EasyBuild spells them", fix)
            elif known.accel == accel and (reason := known.obstacle(toolkit)):
                yield Fault(file.line(parameter, name), reason, f"Remove it, or use another {PLATFORM[accel]}.")


@rule("suite-advice", level="advice")
def advice(file: Easyconfig) -> Iterator[Fault]:
    suite = _suite(file)
    if not suite:
        return
    if file.node.spec.version not in suite.releases:
        fix = "`benchenv catalog add-version` adds it."
        yield Fault(file.line("version"), "the catalog lacks this version, so its checksum was not compared", fix)
    elif not suite.releases[file.node.spec.version].sha256:
        message = "no checksum of this version is published, so the file's was not compared"
        yield Fault(file.line("checksums"), message, "Compare it with a download of your own.")
    elif _from_git(file):
        message = "an archive made from git cannot be compared with the catalog's checksum"
        yield Fault(file.line("sources"), message, "Use the release archive.")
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
