"""Add a suite version or a toolchain generation to a site's overlay."""

from dataclasses import dataclass
from datetime import date
from importlib import metadata
from pathlib import Path

import msgspec
import yaml

from benchenv.base.errors import InputError
from benchenv.base.files import read_bytes, sha256, write_atomically
from benchenv.base.yamlfile import read_scalar
from benchenv.catalog import Catalog, Release, load_catalog
from benchenv.catalog.suites import SuiteOverlay
from benchenv.catalog.values import Commit, Number, Url
from benchenv.upstream.archives import inspect_archive
from benchenv.upstream.download import MAX_ARCHIVE_BYTES, download_archive
from benchenv.upstream.layout import installed_tree, tree_top


@dataclass(frozen=True)
class AddedVersion:
    sha256: str
    archive: Path
    #: The YAML file that was written. None if the catalog already has this version with this checksum.
    entry: Path | None


def add_version(
    overlay: Path,
    suite_name: str,
    version: str,
    *,
    archive: Path | None = None,
    url: str | None = None,
    commit: str | None = None,
    offline: bool = False,
    force: bool = False,
) -> AddedVersion:
    """Compute an archive's checksum, and keep the archive in the overlay, where builds look for it."""
    suite = _catalog(overlay).suite(suite_name)
    if suite.url is None:
        raise InputError(f"{suite.name} ships with benchenv, so it has no other versions")
    version = read_scalar(version.removeprefix("v"), Number, "VERSION")
    known = suite.releases.get(version)
    commit = read_scalar(commit.lower(), Commit, "--commit") if commit else known.commit if known else None
    if bool(commit) != ("{commit}" in suite.url) and not (known and known.url and not commit):
        advice = "has release archives, and takes no commit" if commit else "has no tags, so it needs a commit"
        raise InputError(f"{suite.name} {advice}", place="--commit")
    release = Release(None, "unknown", "not read yet", read_scalar(url, Url, "--url") if url else None, commit)
    if known and not known.sha256:
        release = msgspec.structs.replace(release, url=release.url or known.url, start_dir=known.start_dir)
    planned = msgspec.structs.replace(suite, releases={version: release})

    if archive:
        data, source = read_bytes(archive, MAX_ARCHIVE_BYTES), f"a local {archive.name}"
    elif offline:
        raise InputError(
            "--offline forbids the download", fix=f"Get {planned.archive_url(version)}, and use --archive."
        )
    else:
        data, source = download_archive(planned.archive_url(version)), "a download"
    cmake_options = inspect_archive(
        data,
        suite,
        release.start_dir,
        None if force else commit or version,
        str(archive or planned.archive_url(version)),
    )
    digest = sha256(data)
    if known and known.sha256 not in (None, digest) and not force:
        raise InputError(
            f"this archive has the checksum {digest}, and the catalog has {known.sha256} for {suite.name} {version}",
            fix="Compare it with a copy that you trust. --force makes the overlay use this one.",
        )

    kept = overlay / "sources" / planned.archive_name(version)
    write_atomically(kept, data)
    if known and known.sha256 == digest and not url:
        return AddedVersion(digest, kept, None)
    release = msgspec.structs.replace(
        release, sha256=digest, checksum="computed", source=f"{source}, {date.today()}", cmake_options=cmake_options
    )
    entry = overlay / "suites" / suite.name / f"{version}.yaml"
    write_atomically(entry, _yaml(SuiteOverlay(releases={version: release})))
    return AddedVersion(digest, kept, entry)


def add_toolchain(
    overlay: Path | None, label: str, *, trees: list[Path], cuda: str | None = None, force: bool = False
) -> tuple[str, Path | None]:
    """Derive a toolchain generation from easyconfigs. Returns its YAML, and its path if it was saved in `overlay`."""
    from benchenv.upstream.generations import derive_toolchain
    from benchenv.upstream.tree import Tree

    roots = [tree_top(tree) for tree in trees] or [installed_tree()]
    source = (
        f"an easyconfigs tree, {date.today()}"
        if trees
        else f"easybuild-easyconfigs {metadata.version('easybuild-easyconfigs')}"
    )
    toolchain = derive_toolchain(label, Tree(roots), _catalog(overlay), source, cuda)
    text = _yaml(toolchain)
    if overlay is None:
        return text, None
    path = overlay / "toolchains" / f"{toolchain.name}-{toolchain.version}.yaml"
    if path.exists() and path.read_bytes() != text.encode() and not force:
        raise InputError("the file exists and differs", place=str(path), fix="--force replaces it.")
    write_atomically(path, text)
    return text, path


def _catalog(overlay: Path | None) -> Catalog:
    return load_catalog(overlay if overlay and overlay.exists() else None)


def _yaml(value: msgspec.Struct) -> str:
    plain = msgspec.json.decode(msgspec.json.encode(value))
    return yaml.safe_dump(plain, sort_keys=False, default_flow_style=None, width=120)
