"""See whether Spack has a cell's compiler. This takes seconds, where a solve without one fails after minutes."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchenv.base.files import is_program, write_atomically
from benchenv.build.spack_setup import unbuildable
from benchenv.catalog.spack import spack_facts
from benchenv.config import External
from benchenv.installs.spack_command import Spack
from benchenv.recipes.spack_environment import ENVIRONMENT_FILE, environment
from benchenv.recipes.spack_toolchain import Wanted, version_key


@dataclass(frozen=True)
class MissingCompiler:
    reason: str
    remedy: str
    #: Whether --robot can build it.
    buildable: bool


def missing_compilers(
    spack: Spack, wanted: Sequence[Wanted], externals: Sequence[External], sections: Mapping[str, Any]
) -> dict[Wanted, MissingCompiler]:
    """Those of `wanted` that are no external, not installed and in no build cache. `sections` are Spack config."""
    if not wanted:
        return {}
    with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
        write_atomically(Path(folder, ENVIRONMENT_FILE), environment([], "", externals, **sections))
        spack = spack.within("-e", folder)
        known = _listed(spack.call("compiler", "list"))
        if not known:
            # A solve would search PATH too. Here, what is found goes into the temporary environment.
            spack.ask("compiler", "find")
            known = _listed(spack.call("compiler", "list"))
        if not all(_has(known, each) for each in wanted):
            known += _listed(spack.ask("compiler", "list", "--remote").stdout)
        answers = {each: _broken(each, externals) or _absent(spack, each, known) for each in dict.fromkeys(wanted)}
    return {each: answer for each, answer in answers.items() if answer}


def _listed(text: str) -> list[tuple[str, str]]:
    return re.findall(r"([\w-]+)@=?(\S+)", text)


def _has(known: Sequence[tuple[str, str]], compiler: Wanted) -> bool:
    return any(name == compiler.name and compiler.accepts(version) for name, version in known)


def _broken(compiler: Wanted, externals: Sequence[External]) -> MissingCompiler | None:
    """Spack lists an external whose C compiler is not there, and then passes over it in a solve."""
    paths = [
        each.compilers.get("c", "") for each in externals if _has(_listed(each.spec.replace(" @", "@"))[:1], compiler)
    ]
    if not paths or any(is_program(Path(path)) for path in paths):
        return None
    cause = f"{paths[0]} is no program" if paths[0] else "it names no C compiler"
    remedy = "Correct its `compilers` in site.spack_externals."
    return MissingCompiler(f"Spack cannot use the external {compiler.label}: {cause}", remedy, buildable=False)


def _absent(spack: Spack, compiler: Wanted, known: Sequence[tuple[str, str]]) -> MissingCompiler | None:
    if _has(known, compiler):
        return None
    others = ", ".join(dict.fromkeys(version for name, version in known if name == compiler.name))
    reason = f"Spack has no compiler {compiler.label}" + (f", only {others}" if others else "")
    declare = "Add it with `spack compiler find DIR` or to site.spack_externals"
    if compiler.name in spack_facts().vendor_only or compiler.name in unbuildable(spack):
        return MissingCompiler(reason, f"{declare}. Spack takes {compiler.name} only as an external.", buildable=False)
    versions = re.findall(r"\d[\w.-]*", spack.ask("versions", "--safe", compiler.name).stdout)
    if not any(map(compiler.accepts, versions)):
        return MissingCompiler(reason, f"{declare}. Spack has no recipe for it.", buildable=False)
    gccs = [version for name, version in known if name == "gcc"]
    if gccs and all(map(compiler.is_older_gcc_than, gccs)):
        remedy = f"{declare}. Spack cannot use a GCC that it built with a newer one."
        return MissingCompiler(reason, remedy, buildable=False)
    if version_key(spack.version) < (1, 2):
        install = f"spack install --deprecated {compiler.spec}{compiler.variants}"
        return MissingCompiler(reason, f"{declare}, or run `{install}`.", buildable=False)
    return MissingCompiler(reason, f"{declare}, or let --robot build it.", buildable=True)
