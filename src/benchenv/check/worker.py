"""The process that reads easyconfigs and applies the rules."""

import ast
import copy
import gc
import logging
import os
import re
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from easybuild.framework.easyconfig.easyconfig import ActiveMNS, EasyConfig
from easybuild.tools import config
from easybuild.tools.include import include_toolchains
from easybuild.tools.options import parse_options
from easybuild.tools.toolchain.utilities import get_toolchain

from benchenv.base.errors import BenchenvError
from benchenv.base.files import file_sha256, read_bytes
from benchenv.base.names import clip
from benchenv.catalog import Catalog, load_catalog

# Importing these declares their rules, in the order in which they are applied. Checksums come after the round trip,
# because some easyblocks change the parameters when they are asked for them.
from benchenv.check import file_rules, parameter_rules, source_rules, dependency_rules, suite_rules  # noqa: F401 # isort: skip
from benchenv.check.easyconfig import RULES, Easyconfig, Fault, PythonFile
from benchenv.check.model import Checked, CheckRequest, EasyconfigFacts
from benchenv.check.supervisor import SECONDS_PER_FILE
from benchenv.record.model import Finding
from benchenv.upstream.layout import installed_tree, letter
from benchenv.upstream.tree import SYSTEM, Tree, usual_names

MAX_BYTES = 2**20
_OLDEST_PYTHON = (3, 7)


class _TimeUp(BaseException):
    """Not an Exception, so that an easyconfig cannot catch it by accident."""


class _Unresolved(EasyConfig):  # type: ignore[misc]
    """EasyBuild's EasyConfig without its search for dependencies, which `Tree` does much faster."""

    tree: Tree
    _toolchain: Any

    @property
    def toolchain(self) -> Any:
        if self._toolchain is None:
            wanted = self["toolchain"]
            parts = [
                {"name": p.name, "version": p.version} for p in self.tree.parts((wanted["name"], wanted["version"]))
            ]
            self._toolchain = get_toolchain(wanted, self["toolchainopts"], ActiveMNS(), parts, self.modules_tool)
        return self._toolchain

    def _finalize_dependencies(self) -> None:
        pass

    def _validate(self, attr: str, values: Any) -> None:
        """Skip this validation: a wrong moduleclass has its own rule, and must not stop the other rules."""


def main(request_file: str) -> None:
    request = msgspec.json.decode(Path(request_file).read_bytes(), type=CheckRequest)
    gc.freeze()
    # Some easyblocks read this as they start, and a container may not set it.
    os.environ.setdefault("USER", "unknown")
    warnings.simplefilter("ignore")
    try:
        catalog = load_catalog(Path(request.overlay) if request.overlay else None)
        configured = _configure_easybuild()
        trees = request.trees or [*configured, str(installed_tree())]
    except BenchenvError as error:
        sys.exit(" ".join(str(error).split()))
    roots = list(dict.fromkeys(map(Path, [*request.robot_paths, *trees])))
    _Unresolved.tree = tree = Tree(roots, map(Path, request.siblings))
    signal.signal(signal.SIGALRM, _time_up)
    with Path(request.answers).open("wb", buffering=0) as answers:
        for name in request.files:
            answers.write(msgspec.json.encode(_check(Path(name), tree, catalog)) + b"\n")


def _time_up(*details: object) -> None:
    raise _TimeUp(f"it was still running after {SECONDS_PER_FILE} s")


def _configure_easybuild() -> list[str]:
    """Configure EasyBuild, and return the site's robot paths.

    The site's hooks and filters are not used: they would hide faults that upstream will see. Its own kinds of
    toolchain are.
    """
    options = parse_options(args=[], with_include=False)
    config.init(
        options.options,
        options.get_options_by_section("config") | {"modules_tool": None, "module_naming_scheme": "EasyBuildMNS"},
    )
    config.init_build_options(
        {
            "silent": True,
            "check_osdeps": False,
            "external_modules_metadata": {},
            "validate": True,
            "valid_module_classes": config.module_classes(),
        }
    )
    if options.options.include_toolchains:
        include_toolchains(tempfile.mkdtemp(), options.options.include_toolchains)
    logging.disable()
    return list(options.options.robot_paths)


def _check(path: Path, tree: Tree, catalog: Catalog) -> Checked:
    file: PythonFile | None = None
    findings = []
    signal.alarm(SECONDS_PER_FILE)
    try:
        file = _read_text(path)
        file = _load(file, tree, catalog)
    except BaseException as error:  # An easyconfig can raise anything, SystemExit too.
        findings.append(_finding(*_refusal(error, file), "error"))
    if file:
        findings += _apply_rules(file)
    signal.alarm(0)
    findings.sort(key=lambda finding: (finding.severity != "error", finding.line or 0))
    return Checked(str(path), tuple(findings), _facts(file) if isinstance(file, Easyconfig) else None)


def _read_text(path: Path) -> PythonFile:
    text = read_bytes(path, MAX_BYTES).decode()
    if text.startswith("\ufeff"):
        raise SyntaxError("it starts with a byte order mark, which EasyBuild cannot read")
    syntax = ast.parse(text, feature_version=_OLDEST_PYTHON)
    # The parser does not hold f-strings to an older Python's grammar.
    for node in ast.walk(syntax) if "=}" in text else ():
        if isinstance(node, ast.JoinedStr) and re.search(
            r"(?<!\{)\{[\w.]+=\}", ast.get_source_segment(text, node) or ""
        ):
            raise SyntaxError("f'{name=}' needs Python 3.8", ("", node.lineno, 0, ""))
    return PythonFile(path, text, syntax)


def _load(file: PythonFile, tree: Tree, catalog: Catalog) -> Easyconfig:
    loaded = _Unresolved(str(file.path), local_var_naming_check="log")
    loaded.toolchain  # noqa: B018  Making it is what checks the toolchain's name and options.
    written = copy.deepcopy(
        {k: v for k, v in usual_names(loaded.parser.get_config_dict()).items() if k in loaded or k == "parallel"}
    )
    return Easyconfig(file.path, file.text, file.syntax, loaded, written, tree.read(file.path), tree, catalog)


def _refusal(error: BaseException, file: PythonFile | None) -> tuple[str, Fault]:
    """The rule name and the fault for a file that cannot be loaded.

    The fault is at the line that the error names, or else at the first parameter that it names.
    """
    message = " ".join(str(getattr(error, "cause", None) or getattr(error, "msg", None) or repr(error)).split())
    if isinstance(error, UnicodeError):
        return "parse", Fault(1, "it is not UTF-8 text", "Save it as UTF-8.")
    if isinstance(error, SyntaxError):
        return "parse", Fault(error.lineno or 1, message, "Write it as plain Python 3.7, in UTF-8.")
    if file and re.search("easyblock", message, re.IGNORECASE):
        fix = "Name a generic one, such as easyblock = 'ConfigureMake'."
        return "easyblock", Fault(file.line("easyblock"), clip(message, 200), fix)
    numbered = re.search(r"\(line (\d+)\)", message)
    words = re.findall(r"\w+", message.replace("oolchain option", " toolchainopts ").replace("Toolchain", "toolchain"))
    named = [file.line(word) for word in words if word in file.assignments] if file else []
    return "parse", Fault(
        int(numbered[1]) if numbered else [*named, 1][0], clip(message, 400), "Correct it: eb refuses it too."
    )


def _apply_rules(file: PythonFile) -> Iterator[Finding]:
    merged = _is_merged(file)
    for rule in RULES:
        if not rule.textual and not isinstance(file, Easyconfig):
            continue
        lenient = rule.level == "advice" or (rule.level == "new" and merged)
        try:
            yield from [_finding(rule.name, fault, "note" if lenient else "error") for fault in rule.apply(file)]
        except (Exception, _TimeUp) as error:  # A rule that could not be applied has not passed.
            reason = error if isinstance(error, BenchenvError) else getattr(error, "msg", None) or repr(error)
            fault = Fault(1, clip(f"the rule could not be applied: {reason}", 400), "Check the types of the values.")
            yield _finding(rule.name, fault, "error")


def _is_merged(file: PythonFile) -> bool:
    """Whether upstream has released this very file."""
    if not isinstance(file, Easyconfig):
        return False
    name = file.node.spec.name
    twin = installed_tree() / letter(name) / name / file.node.spec.file_name
    return twin.is_file() and twin.read_bytes() == file.text.encode()


def _finding(name: str, fault: Fault, severity: Any) -> Finding:
    message, fix = (text.encode(errors="replace").decode() for text in (fault.message, fault.fix))
    return Finding(name, severity, message, fix, fault.line)


def _facts(file: Easyconfig) -> EasyconfigFacts:
    spec = file.node.spec
    toolchain = spec.toolchain or SYSTEM
    try:
        sha256 = source_rules.checksums_at(file, 0, source_rules.source_names(file)[0])[0]
    except (LookupError, TypeError):
        sha256 = None
    patches = {}
    with suppress(LookupError, TypeError):
        patches = {name: file_sha256(path) for _, name, path in source_rules.located_patches(file) if path}
    moduleclass = str(file.written.get("moduleclass", "base"))
    return EasyconfigFacts(
        spec.name,
        spec.version,
        spec.suffix,
        *toolchain,
        moduleclass,
        file.dependencies,
        sha256,
        patches,
        suite_rules.has_mpi(file),
    )
