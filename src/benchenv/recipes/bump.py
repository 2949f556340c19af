"""Bump upstream's nearest easyconfig to a cell, changing only what its build needs.

What the build needs is read from the cell's shortest easyconfig. All else stays as the nearest one has it.
"""

import ast
import re

from benchenv.catalog import Accel, Suite
from benchenv.catalog.cell import Cell, NearestEasyconfig
from benchenv.recipes.easyconfig_text import EasyconfigText, entry_name

#: The dependencies that come from a toolchain's GPU stack. A cell gets those of its own stack, and no others.
GPU_STACK = ("CUDA", "NCCL", "UCX-CUDA", "UCC-CUDA", "HIP", "RCCL")
_SHA256 = re.compile("[0-9a-f]{64}")
_COLUMNS = 120


def ccl_folders(suite: Suite, version: str, accel: Accel) -> list[str]:
    """The folders of an install that hold the NCCL or RCCL benchmarks."""
    return list(
        dict.fromkeys(each.family.folder for each in suite.benchmarks(version, accel) if each.family.gpu_per_rank)
    )


def bumped(cell: Cell, shortest: str) -> str:
    assert cell.nearest is not None
    return _Bump(cell, cell.nearest, shortest).apply()


class _Bump:
    def __init__(self, cell: Cell, nearest: NearestEasyconfig, shortest: str) -> None:
        self.cell, self.nearest = cell, nearest
        self.original, self.file = EasyconfigText(nearest.text), EasyconfigText(nearest.text)
        self.needed = EasyconfigText(shortest)

    def apply(self) -> str:
        for name in ("version", "versionsuffix", "start_dir"):
            self._string(name)
        for name in ("toolchain", "toolchainopts"):
            self._dictionary(name)
        self._sources()
        self._checksum()
        self._patches()
        for name in ("builddependencies", "dependencies"):
            self._dependencies(name)
        for name in ("preconfigopts", "configopts", "buildopts"):
            self._options(name)
        if self.cell.suite.dialect == "osu":
            self._benchmark_folders()
        else:
            self._binaries()
        return self.file.text

    def _take(self, name: str) -> None:
        """Set a parameter as the shortest easyconfig does, and in the same place."""
        before = self.needed.parameters[: self.needed.parameters.index(name)]
        lines = self.needed.lines_of(name)
        self.file.set_lines(name, lines, after=before, paragraph=f"\n\n{lines}" in self.needed.text)

    def _string(self, name: str) -> None:
        have, want = self.file.value(name), self.needed.literal(name)
        if want is None:
            if have and name == "versionsuffix":
                self.file.remove(self.file.statements(name)[0])
        elif have is None:
            self._take(name)
        elif self.file.literal(name) != want:
            self.file.set_string(have, str(want))

    def _dictionary(self, name: str) -> None:
        wanted = self.needed.literal(name)
        wanted = dict(wanted) if isinstance(wanted, dict) else {}
        had = self.file.literal(name)
        if isinstance(had, dict) and "usempi" in had and not self.cell.toolchain.has_mpi_wrappers:
            wanted["usempi"] = False
        for key, value in wanted.items():
            have = self.file.value(name)
            if not isinstance(have, ast.Dict):
                self._take(name)
                return
            node = next(
                (node for each, node in zip(have.keys, have.values, strict=True) if each and entry_name(each) == key),
                None,
            )
            old = node.value if isinstance(node, ast.Constant) else None
            if node is None:
                self.file.append(have, f"{key!r}: {value!r}")
            elif key == "extra_cflags" and isinstance(old, str):
                self.file.replace(node, repr(" ".join(dict.fromkeys([*old.split(), *value.split()]))))
            elif old != value and isinstance(value, str):
                self.file.set_string(node, value)
            elif old != value:
                self.file.replace(node, repr(value))

    def _sources(self) -> None:
        suite, old, new = self.cell.suite, self.nearest.version, self.cell.version
        releases = [suite.releases.get(version) for version in (old, new)]
        moved = old != new and any(each and (each.url or each.commit) for each in releases)
        for name in ("source_urls", "sources"):
            if moved or (old == new and releases[1] and releases[1].url):
                self._take(name)
            else:
                self.file.replace_in(name, old, new)

    def _checksum(self) -> None:
        """Set the first entry of `checksums`, which is the archive's, in the form that the file uses."""
        suite, version = self.cell.suite, self.cell.version
        digest, entries = str(suite.checksum(version)), self.file.entries("checksums")
        if not entries:
            self._take("checksums")
        elif digest not in (source := self.file.source(entries[0])):
            source = re.sub(r"(?<=['\"])[\w.+-]+\.(tar\.gz|tgz)", suite.archive_name(version), source)
            is_single = len(_SHA256.findall(source)) == 1
            self.file.replace(entries[0], _SHA256.sub(digest, source) if is_single else repr(digest))

    def _patches(self) -> None:
        """Add and drop the patches that the catalog's rules know. Any other patch stays, under its own name."""
        suite, file = self.cell.suite, self.file
        needed = {rule.patch.name: rule.patch.sha256 for rule in self.cell.rules if rule.patch}
        known = {rule.patch.name for rule in suite.rules if rule.patch}
        templates = {"%(name)s": suite.easybuild_name, "%(version)s": self.nearest.version}
        names = [entry_name(each) or "" for each in file.entries("patches")]
        for template, value in templates.items():
            names = [name.replace(template, value) for name in names]
        dropped = [index for index, name in enumerate(names) if name in known and name not in needed]
        for index in reversed(dropped):
            for entry in file.entries("checksums")[1 + index : 2 + index]:
                file.remove(entry)
            file.remove(file.entries("patches")[index])
        if dropped and not file.entries("patches"):
            file.remove(file.statements("patches")[0])
        if self.nearest.version != self.cell.version:
            file.replace_in("patches", "%(version)s", self.nearest.version)
        for name in (name for name in needed if name not in names):
            patches, checksums = file.value("patches"), file.value("checksums")
            if not isinstance(patches, ast.List) or not patches.elts or not isinstance(checksums, ast.List):
                self._take("patches")
                self._take("checksums")
                return
            file.append(checksums, f"{{{str(name)!r}:\n     {str(needed[name])!r}}}")
            file.append(_list(file, "patches"), repr(str(name)))

    def _dependencies(self, parameter: str) -> None:
        file = self.file
        wanted = {entry_name(each): each for each in self.needed.entries(parameter)}
        same_suffix = self.needed.literal("versionsuffix") == self.original.literal("versionsuffix")
        for index in reversed(range(len(file.entries(parameter)))):
            entry = file.entries(parameter)[index]
            name, want = entry_name(entry), wanted.get(entry_name(entry))
            if want and isinstance(entry, ast.Tuple) and isinstance(want, ast.Tuple):
                if not same_suffix or len(entry.elts) != len(want.elts):
                    file.replace(entry, self.needed.source(want))
                elif version := entry_name(want.elts[1]):
                    self._set_version(entry, version)
            elif name in GPU_STACK and parameter == "dependencies":
                file.remove(entry)
            elif name and name in self.nearest.dependency_versions and isinstance(entry, ast.Tuple):
                self._set_version(entry, self.nearest.dependency_versions[name])
        present = {entry_name(each) for each in file.entries(parameter)}
        if not present and wanted:
            self._take(parameter)
        elif not present and isinstance(file.value(parameter), ast.List):
            file.remove(file.statements(parameter)[0])
        elif isinstance(file.value(parameter), ast.List):
            for want in (want for name, want in wanted.items() if name not in present):
                file.append(_list(file, parameter), self.needed.source(want))

    def _set_version(self, entry: ast.Tuple, version: str) -> None:
        """Set the version of a dependency. If that is a variable, set the variable."""
        node = entry.elts[1]
        if isinstance(node, ast.Name) and node.id != "version":
            node = self.file.value(node.id) or node
        if entry_name(node) != version:
            self.file.set_string(node, version)

    def _options(self, name: str) -> None:
        """Give an option parameter the words that it lacks, and the cell's prefixes."""
        wanted = "".join(entry_name(each.value) or "" for each in self.needed.statements(name))
        if not wanted:
            return
        if not self.file.statements(name):
            self._take(name)
            return
        lacking = []
        for word in re.findall(r'(?:[^\s"]|"[^"]*")+', wanted):
            key, _, value = word.partition("=")
            sources = " ".join(self.file.source(each.value) for each in self.file.statements(name))
            found = re.search(rf"""(?<![\w-]){re.escape(key)}(=[^\s'"]*)?(?![\w-])""", sources)
            if not found and key != "VERBOSE":
                lacking.append(word)
            elif found and value.startswith(("$", "/")) and (found[1] or "").startswith(("=$", "=/")):
                self.file.replace_in(name, found[0], word)
        statements = "\n".join(self.file.source(each) for each in self.file.statements(name))
        if max(map(len, statements.splitlines())) > _COLUMNS:
            self._wrap(name)
        if lacking:
            end = " " if name.startswith("pre") else ""
            self.file.insert(f"{name} += {' ' + ' '.join(lacking) + end!r}\n", [name])

    def _wrap(self, name: str) -> None:
        """Move the last word of a line that has grown too long to a line of its own."""
        for statement in self.file.statements(name):
            if len(self.file.source(statement)) > _COLUMNS and (text := entry_name(statement.value)):
                head, tail = re.split(r"(?<= )(?=\S+ *$)", text)
                self.file.replace(statement.value, f"{head!r}\n{name} += {tail!r}")
                return

    def _benchmark_folders(self) -> None:
        """OSU has moved its NCCL benchmarks between versions. The file's list must name where they are now."""
        cell, name = self.cell, "local_benchmark_dirs"
        had_gpu = any(entry_name(each) in GPU_STACK for each in self.original.entries("dependencies"))
        old = ccl_folders(cell.suite, self.nearest.version, cell.accel) if had_gpu else []
        have, want = self.file.value(name), self.needed.value(name)
        if have and isinstance(want, ast.BinOp) and old != ccl_folders(cell.suite, cell.version, cell.accel):
            if isinstance(have, ast.BinOp) and "ccl/" in self.file.source(have.right):
                self.file.replace(have.right, self.needed.source(want.right))
            else:
                self.file.replace(have, f"{self.file.source(have)} + {self.needed.source(want.right)}")

    def _binaries(self) -> None:
        """Add to the file's list of programs those that this version has, and drop those that it lacks."""
        names = [each.name for each in self.cell.benchmarks if not each.family.optional]
        for parameter in self.file.parameters:
            if "all_reduce_perf" in map(entry_name, self.file.entries(parameter)):
                lacks = set(self.cell.suite.benchmark_names) - {each.name for each in self.cell.benchmarks}
                while unwanted := [each for each in self.file.entries(parameter) if entry_name(each) in lacks]:
                    self.file.remove(unwanted[0])
                for name in sorted(set(names) - {*map(entry_name, self.file.entries(parameter))}):
                    self.file.append(_list(self.file, parameter), repr(str(name)))


def _list(file: EasyconfigText, name: str) -> ast.List:
    return next(each.value for each in file.statements(name) if isinstance(each.value, ast.List))
