"""Rules for sources, checksums and patches."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from easybuild.framework.easyconfig.tools import check_sha256_checksums

from benchenv.base.files import file_sha256
from benchenv.check.easyconfig import Easyconfig, Fault, rule
from benchenv.upstream.layout import folders_of

_INJECT = "Run eb --inject-checksums on it, with an archive that you trust."


def source_names(file: Easyconfig) -> list[str]:
    sources = file.value("sources", [])
    return [
        _name(entry, "filename")
        for entry in [*([sources] if isinstance(sources, (str, dict)) else sources), *file.value("data_sources", [])]
    ]


def checksums_at(file: Easyconfig, index: int, name: str) -> list[str]:
    """The SHA256 values that entry `index` of `checksums` accepts. An entry can be a tuple, or a dict by file name."""
    entries = file.value("checksums", [])
    entries = [entries] if isinstance(entries, str) else entries
    entry = entries[index] if index < len(entries) else None
    return re.findall(r"\b[0-9a-f]{64}\b", str(entry.get(name) if isinstance(entry, dict) else entry))


def _name(entry: Any, key: str) -> str:
    return str(entry[key] if isinstance(entry, dict) else entry[0] if isinstance(entry, (list, tuple)) else entry)


def located_patches(file: Easyconfig) -> Iterator[tuple[int, str, Path | None]]:
    """Yield each patch's index in `checksums`, its name, and its path or None.

    A patch in the tree counts as found, because it will lie beside the easyconfig once that is merged.
    """
    entries = [*file.value("patches", []), *file.value("postinstallpatches", [])]
    for index, entry in enumerate(entries, len(source_names(file))):
        name = _name(entry, "name")
        elsewhere = entry.get("alt_location") if isinstance(entry, dict) else None
        beside = folders_of(elsewhere, file.path.parents[2:3]) if elsewhere else [file.path.parent]
        folders = [*beside, *folders_of(elsewhere or file.node.spec.name, file.tree.roots)]
        yield index, name, next((folder / name for folder in folders if (folder / name).is_file()), None)


@rule("checksums", level="new")
def checksums(file: Easyconfig) -> Iterator[Fault]:
    line = file.line("checksums" if "checksums" in file.written else "sources")
    problems = check_sha256_checksums([file.config])
    for problem in problems:
        yield Fault(line, problem.replace(f" in {file.path.name}", ""), _INJECT)
    # EasyBuild's own test lets None through, and a checksum that is filed under another file's name.
    names = [*source_names(file), *(name for _, name, _ in located_patches(file))]
    for index, name in enumerate(names if file.written.get("checksums") and not problems else ()):
        if not checksums_at(file, index, name) and "%(" not in name:
            yield Fault(line, f"checksum {index + 1} is not a SHA256 for {name}; sources come first", _INJECT)


@rule("patches")
def patches(file: Easyconfig) -> Iterator[Fault]:
    return _patch_faults(file, diffs=True)


@rule("patches", level="new")
def copied_files(file: Easyconfig) -> Iterator[Fault]:
    """Check the entries of `patches` that are files to copy. Upstream does not test those, and some are in no tree."""
    return _patch_faults(file, diffs=False)


def _patch_faults(file: Easyconfig, *, diffs: bool) -> Iterator[Fault]:
    for index, name, path in located_patches(file):
        if name.endswith(".patch") != diffs:
            continue
        if path is None:
            yield Fault(file.line("patches", name), f"{name} was not found", "Put it beside the easyconfig.")
        elif (listed := checksums_at(file, index, name)) and file_sha256(path) not in listed:
            fix = f"List the sources' checksums first. This patch has {file_sha256(path)}."
            yield Fault(file.line("checksums", listed[0]), f"{name} does not match its checksum", fix)


@rule("patch-description", level="new")
def patch_description(file: Easyconfig) -> Iterator[Fault]:
    for _, name, path in located_patches(file):
        if (
            path
            and path.parent == file.path.parent
            and path.read_bytes().lstrip().startswith((b"--- ", b"diff ", b"Index: "))
        ):
            yield Fault(
                file.line("patches", name), f"{name} has no description", "Open it with what it does, and its author."
            )


@rule("fetch-skipped")
def fetch_skipped(file: Easyconfig) -> Iterator[Fault]:
    if "fetch" in file.written.get("skipsteps", ()) and file.written.get("checksums"):
        yield Fault(
            file.line("skipsteps"), "skipping the fetch step skips the checksums", "Remove 'fetch' from skipsteps."
        )


@rule("download", level="new")
def download(file: Easyconfig) -> Iterator[Fault]:
    ways = ("source_urls", "download_instructions", "git_config", "crates", "channels")
    sources = str([file.written.get("sources"), file.written.get("data_sources")])
    # The easyblocks of Python packages know where to look.
    if source_names(file) and not any(file.config.get(way, resolve=False) or way in sources for way in ways):
        yield Fault(
            file.line("sources"),
            "nothing says where the sources come from",
            "Add source_urls or download_instructions.",
        )
