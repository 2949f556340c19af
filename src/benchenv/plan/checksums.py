"""Compute the checksum of a release that has no published one, from its archive."""

import dataclasses
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from benchenv.base.errors import ToolError
from benchenv.base.files import file_sha256, write_atomically
from benchenv.catalog import Release, Suite
from benchenv.catalog.cell import Cell
from benchenv.config import Site
from benchenv.config.model import download_folder
from benchenv.upstream.archives import find_archive, inspect_archive
from benchenv.upstream.download import download_archive
from benchenv.upstream.eb_settings import read_eb_settings


def with_checksums(cells: Sequence[Cell], site: Site, *, download: bool) -> tuple[Cell, ...]:
    """Give each cell's release a checksum where it lacks one and its archive can be had, and note that on the cell."""
    lacking = [cell for cell in cells if lacks_checksum(cell)]
    if not lacking:
        return tuple(cells)
    folders = site.source_folders
    if any(cell.manager == "easybuild" for cell in lacking):
        with suppress(ToolError):
            folders = [*read_eb_settings(site, os.environ).source_paths, *folders]
    # A Spack package holds all versions of its suite, so all cells of a suite must get the same releases.
    found: dict[str, dict[str, Release]] = {}
    for (name, version), cell in {(cell.suite.name, cell.version): cell for cell in lacking}.items():
        archive = find_archive(cell.suite, version, folders) or (_download(cell.suite, version) if download else None)
        if archive:
            found.setdefault(name, {})[version] = _release(cell.suite, version, archive)
    return tuple(_with_releases(cell, found.get(cell.suite.name, {})) for cell in cells)


def lacks_checksum(cell: Cell) -> bool:
    release = cell.suite.releases.get(cell.version)
    return not cell.given and release is not None and release.sha256 is None


def _download(suite: Suite, version: str) -> Path:
    url, archive = suite.archive_url(version), download_folder() / suite.archive_name(version)
    fix = f"No checksum of it is published. Save it as {archive.name} in a folder, and name that with --sources."
    data = download_archive(url, fix)
    inspect_archive(data, suite, suite.releases[version].start_dir, version, url)
    write_atomically(archive, data)
    return archive


def _release(suite: Suite, version: str, archive: Path) -> Release:
    release = suite.releases[version]
    options = inspect_archive(archive, suite, release.start_dir, release.commit or version, str(archive))
    source = f"from {archive.name}, as none is published"
    return replace(release, sha256=file_sha256(archive), checksum="computed", source=source, cmake_options=options)


def _with_releases(cell: Cell, releases: dict[str, Release]) -> Cell:
    if cell.given or not releases:
        return cell
    notes = cell.source_notes
    if release := releases.get(cell.version):
        notes += (f"its checksum {release.sha256} was computed {release.source}; `benchenv lock` keeps it",)
    suite = replace(cell.suite, releases=cell.suite.releases | releases)
    return dataclasses.replace(cell, suite=suite, source_notes=notes)
