"""Upstream's rules for an easyconfig's parameters."""

import difflib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from easybuild.framework.easyconfig import templates as known
from easybuild.framework.easyconfig.default import DEFAULT_CONFIG
from easybuild.framework.easyconfig.parser import DEPRECATED_EASYCONFIG_PARAMETERS, EasyConfigParser
from easybuild.tools.config import DEFAULT_MODULECLASSES
from easybuild.tools.filetools import is_generic_easyblock

from benchenv.base.names import suggest
from benchenv.check.easyconfig import Easyconfig, Fault, rule

_DEPRECATED = {"parallel": "maxparallel"} | {old: new for old, (new, _) in DEPRECATED_EASYCONFIG_PARAMETERS.items()}
# Generic easyblocks that have a sanity check of their own, or install no files.
_SELF_CHECKING = re.compile(r"Python|Julia|System|Toolchain|GoPackage|PerlBundle|ModuleRC|BuildEnv")
_COMPILE_NOTHING = ("Binary", "JAR", "PackedBinary", "BinariesTarball", "Tarball")
_TEMPLATES = [
    *known.TEMPLATE_NAMES_CONFIG,
    *known.TEMPLATE_NAMES_DYNAMIC,
    *known.TEMPLATE_NAMES_EASYBLOCK_RUN_STEP,
    *known.TEMPLATE_NAMES_EASYCONFIG,
    *known.ALTERNATIVE_EASYCONFIG_TEMPLATES,
    *(f"{name}lower" for name in known.TEMPLATE_NAMES_LOWER),
    *(
        prefix + form
        for prefix in dict(known.TEMPLATE_SOFTWARE_VERSIONS).values()
        for form in ("ver", "shortver", "majver", "minver")
    ),
]
_DEPENDENCY_LISTS = ("dependencies", "builddependencies", "hiddendependencies", "source_deps")


@rule("local-variable")
def local_variable(file: Easyconfig) -> Iterator[Fault]:
    for name in file.config.unknown_keys:
        yield Fault(file.line(name), f"{name} is no parameter of this easyblock", f"Rename it to local_{name}.")


@rule("deprecated")
def deprecated(file: Easyconfig) -> Iterator[Fault]:
    for old, new in _DEPRECATED.items():
        if old in file.written:
            yield Fault(file.line(old), f"{old} is deprecated", f"Remove it, and say the same in {new}.")


@rule("templates", level="new")
def templates(file: Easyconfig) -> Iterator[Fault]:
    """Find misspelt templates. Easyblocks add their own, so only a near miss of a known one counts as a mistake."""
    for line, text in file.search(r"(?<!%)%\(\w+\)s"):
        name = text[2:-2]
        if name not in _TEMPLATES and (near := difflib.get_close_matches(name, _TEMPLATES, n=1, cutoff=0.85)):
            yield Fault(line, f"{text} is no template of EasyBuild", f"Write %({near[0]})s.")


@rule("moduleclass")
def moduleclass(file: Easyconfig) -> Iterator[Fault]:
    valid = [name for name, _ in DEFAULT_MODULECLASSES if name != "base"]
    chosen = file.written.get("moduleclass", "base")
    if chosen not in valid:
        usual = next(
            (s.moduleclass for s in file.catalog.suites.values() if s.easybuild_name == file.node.spec.name), None
        )
        fix = (
            f"Set moduleclass = '{usual}'."
            if usual
            else f"Choose one from eb --show-default-moduleclasses. {suggest(chosen, valid)}"
        )
        yield Fault(file.line("moduleclass"), f"upstream does not take the moduleclass '{chosen}'", fix)


@rule("sanity-paths")
def sanity_paths(file: Easyconfig) -> Iterator[Fault]:
    paths = file.written.get("sanity_check_paths")
    if paths and (sorted(paths) != ["dirs", "files"] or not all(isinstance(each, list) for each in paths.values())):
        yield Fault(file.line("sanity_check_paths"), "it needs exactly 'files' and 'dirs'", "Give both, as lists.")
    elif paths and not any(paths.values()):
        yield Fault(
            file.line("sanity_check_paths"), "'files' and 'dirs' are both empty", "List what must be installed."
        )


@rule("sanity-paths", level="new")
def sanity_paths_present(file: Easyconfig) -> Iterator[Fault]:
    easyblock = file.node.easyblock or ""
    if (
        file.written.get("sanity_check_paths")
        or _SELF_CHECKING.search(easyblock)
        or not is_generic_easyblock(easyblock)
    ):
        return
    by_component = file.written.get("sanity_check_components") or file.written.get("sanity_check_all_components")
    if easyblock != "Bundle" or (file.written.get("components") and not by_component):
        message = f"{easyblock} does not know what this installs"
        yield Fault(file.line("easyblock"), message, "Add sanity_check_paths = {'files': [...], 'dirs': [...]}.")


@rule("system-toolchain", level="new")
def system_toolchain(file: Easyconfig) -> Iterator[Fault]:
    for parameter in _DEPENDENCY_LISTS:
        for entry in file.written.get(parameter, ()):
            if len(entry) == 4 and entry[3] is True:
                yield Fault(
                    file.line(parameter, "True"), f"the toolchain of {entry[0]} is given as True", "Write SYSTEM."
                )


@rule("binutils", level="new")
def binutils(file: Easyconfig) -> Iterator[Fault]:
    node = file.node
    builds = (
        any(map(file.written.get, ("sources", "exts_list", "components"))) and node.easyblock not in _COMPILE_NOTHING
    )
    names = {spec.name for spec in (*node.dependencies, *node.build_dependencies, *node.alternatives)}
    if builds and file.written["toolchain"]["name"] == "GCCcore" and not names & {"binutils", "GCC"}:
        yield Fault(file.line("toolchain"), "GCCcore has no linker of its own", "Add binutils to builddependencies.")


@rule("openssl", level="new")
def openssl(file: Easyconfig) -> Iterator[Fault]:
    if re.search("libssl|openssl", str(file.written.get("osdependencies", ""))) and file.node.spec.name != "OpenSSL":
        yield Fault(
            file.line("osdependencies"), "OpenSSL is an OS dependency", "Depend on ('OpenSSL', '3', '', SYSTEM)."
        )


@rule("cpath")
def cpath(file: Easyconfig) -> Iterator[Fault]:
    if "CPATH" in file.written.get("modextrapaths", ()):
        yield Fault(
            file.line("modextrapaths", "CPATH"), "modextrapaths sets CPATH", "Use MODULE_LOAD_ENV_HEADERS as the key."
        )


@rule("cmake-options", level="new")
def cmake_options(file: Easyconfig) -> Iterator[Fault]:
    for option, parameter in (("-DCMAKE_BUILD_TYPE", "build_type"), ("-DCMAKE_INSTALL_LIBDIR", "install_libdir")):
        if any(word.startswith(option) for word in file.words("configopts")):
            yield Fault(file.line("configopts", option), f"configopts sets {option}", f"Use the parameter {parameter}.")
    if file.written.get("build_type") == "Release":
        yield Fault(file.line("build_type"), "Release is the default build type", "Remove build_type.")


@rule("round-trip")
def round_trip(file: Easyconfig) -> Iterator[Fault]:
    """The file must keep its values when dumped and read back, because EasyBuild archives such a dump."""
    path = Path(tempfile.gettempdir(), "dump.eb")
    file.config.dump(str(path), explicit_toolchains=True)
    fix = "Write it with plain strings, lists and dictionaries."
    try:
        dumped = EasyConfigParser(str(path)).get_config_dict()
    except Exception as error:  # EasyBuild's own error, or whatever running the dump raises
        yield Fault(1, f"EasyBuild's dump of it cannot be read back: {getattr(error, 'msg', error)}", fix)
        return
    defaults = DEFAULT_CONFIG | file.config.extra_options
    for name, value in file.written.items():
        changed = name in defaults and name not in _DEPENDENCY_LISTS and value != defaults[name][0]
        if changed and name in dumped and file.resolved(dumped[name]) != file.value(name):
            yield Fault(file.line(name), f"{name} changes when EasyBuild dumps the file and reads it back", fix)
