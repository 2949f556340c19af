"""Call the site's Spack without changing its configuration."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchenv.base import process
from benchenv.base.errors import InputError, ToolError
from benchenv.base.files import is_program, which
from benchenv.base.names import clip, place_of
from benchenv.config import Site
from benchenv.installs.modules import environment_after

_SECONDS = 900
# These variables are removed, or Spack would read the user's active environment and could write to it.
_OF_AN_ENVIRONMENT = ("SPACK_ENV", "SPACK_ENV_VIEW")


@dataclass(frozen=True)
class SpackInstall:
    hash: str
    name: str
    version: str
    prefix: Path

    @property
    def nodes(self) -> list[dict[str, Any]]:
        """The nodes of the installed concrete spec, with the root first. Empty for an external package."""
        try:
            return list(json.loads((self.prefix / ".spack/spec.json").read_bytes())["spec"]["nodes"])
        except (OSError, ValueError, KeyError, TypeError):
            return []

    @property
    def mpiexec(self) -> Path | None:
        """The mpiexec of the install's MPI, if that is an external. `spack load` does not always put it on PATH."""
        nodes = self.nodes
        mpi = provider(nodes[0], "mpi", nodes) if nodes else None
        path = Path((mpi or {}).get("external", {}).get("path") or "/nonexistent", "bin/mpiexec")
        return path if is_program(path) else None


@dataclass(frozen=True)
class SpackLoader:
    """A `Loader` that replays the exports printed by `spack load`, so that a node needs neither Spack nor Python."""

    code: str
    names: tuple[str, ...]

    def shell_lines(self) -> list[str]:
        return self.code.strip().splitlines()

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return environment_after(self.shell_lines(), env, " ".join(self.names))


@dataclass(frozen=True)
class Spack:
    argv: tuple[str, ...]
    env: Mapping[str, str]
    version: str

    def within(self, *options: str) -> "Spack":
        """The same Spack with more global options, such as `-C DIR` or `-e DIR`."""
        return replace(self, argv=(*self.argv, *options))

    def ask(self, *args: str) -> process.Captured:
        return process.capture([*self.argv, *args], env=self.env, timeout=_SECONDS)

    def call(self, *args: str) -> str:
        answer = self.ask(*args)
        if not answer.ok:
            raise ToolError(f"spack {args[0]} failed: {clip(' '.join((answer.stderr or answer.stdout).split()), 500)}")
        return answer.stdout

    def find(self, spec: str = "") -> list[SpackInstall]:
        """The installs that match `spec`."""
        if spec.lstrip().startswith("-"):
            raise InputError(f"{spec!r} is not a spec")
        answer = self.ask("find", "--format", "{hash}|{name}|{version}|{prefix}", *filter(None, [spec]))
        if not answer.ok and not re.search("No package matches|No installed spec matches|No such hash", answer.stderr):
            raise ToolError(f"spack find failed: {clip(' '.join(answer.stderr.split()), 500)}")
        rows = re.findall(r"(?m)^(\w{32})\|([^|]*)\|([^|]*)\|(.*)$", answer.stdout)
        return [SpackInstall(digest, name, version, Path(prefix)) for digest, name, version, prefix in rows]

    def loader(self, found: SpackInstall) -> SpackLoader:
        return SpackLoader(self.call("load", "--sh", f"/{found.hash}"), (f"{found.name}/{found.hash[:7]}",))

    def repo_folders(self) -> dict[str, Path]:
        rows = re.findall(r"(?m)^(?:\[\+\] )?(\S+)\s+v\d\S*\s+(/.*)$", self.call("repo", "list"))
        return {name: Path(path.strip()) for name, path in rows}


def provider(node: Mapping[str, Any], virtual: str, nodes: Sequence[dict[str, Any]]) -> dict[str, Any] | None:
    """The direct dependency of `node` that is named `virtual`, or that provides that virtual package."""
    edges = node.get("dependencies", ())
    hashes = [e["hash"] for e in edges if virtual in (e["name"], *e.get("parameters", {}).get("virtuals", ()))]
    return next((each for each in nodes if each.get("hash") in hashes), None)


def spack_program(site: Site, env: Mapping[str, str]) -> Path | None:
    if site.spack:
        return which(site.spack, env)
    return (which(f"{env['SPACK_ROOT']}/bin/spack", env) if env.get("SPACK_ROOT") else None) or which("spack", env)


def find_spack(site: Site, env: Mapping[str, str]) -> Spack:
    program = spack_program(site, env)
    if not program:
        fix = "Set SPACK_ROOT, put spack on PATH, or set site.spack."
        raise ToolError(f"{site.spack or 'spack'} was not found", place=place_of(site.spack or ""), fix=fix)
    own = {name: value for name, value in env.items() if name not in _OF_AN_ENVIRONMENT}
    if not which("python3", own):
        own.setdefault("SPACK_PYTHON", sys.executable)
    spack = Spack((str(program), "--color=never"), own, "")
    said = spack.call("--version").strip()
    version = re.search(r"(?m)^(\d+)\.\d\S*", said)
    if not version or int(version[1]) < 1:
        raise ToolError(
            f"{program} is Spack {clip(said, 60)}, and benchenv's packages need Spack 1.0 or later",
            fix="Upgrade it, or point site.spack at a newer one.",
        )
    return replace(spack, version=version[0])
