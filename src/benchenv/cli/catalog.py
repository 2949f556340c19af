"""`benchenv catalog`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

import benchenv
from benchenv import Catalog, Fabric
from benchenv.base.errors import InputError
from benchenv.cli.options import CONFIG, PATH, TEXT, TREES, argument, config_of, flag, option, takes
from benchenv.report.wording import one_line

_OVERLAY = option("--overlay", "DIR", "The overlay. [default: site.overlay]", PATH)


@takes(CONFIG)
def _list(**values: Any) -> int:
    """List the suites' versions, the toolchains and the fabric presets."""
    overlay = config_of(values).site.overlay
    click.echo(_catalog_text(benchenv.load_catalog(overlay), benchenv.load_fabrics(overlay).values()))
    return 0


@takes(
    argument("suite", str),
    argument("version", str),
    option("--archive", "FILE", "Read this archive and download nothing.", PATH),
    option("--url", "URL", "Where the archive is, if not at upstream's usual URL.", TEXT),
    option("--commit", "HASH", "For rccl-tests: the full hash of the commit.", TEXT),
    flag("--force", "Accept an archive that differs from the catalog's, or names another version."),
    _OVERLAY,
    CONFIG,
)
def _add_version(suite: str, version: str, overlay: Path | None, config: Path | None, **choices: Any) -> int:
    """Add a version to the overlay, with the checksum of its archive."""
    configured = config_of({"config": config}).site.overlay
    if (folder := overlay or configured) is None:
        raise InputError("there is no overlay to add it to", fix="Use --overlay DIR, or set site.overlay.")
    added = benchenv.add_version(folder, suite, version, **choices)
    click.echo(f"{added.sha256}  {added.archive}")
    click.echo(f"Wrote {added.entry}" if added.entry else "The catalog has this version with the same checksum.")
    _remind(folder, configured)
    return 0


@takes(
    argument("toolchain", str),
    TREES,
    option("--cuda", "VERSION", "Which CUDA stack, if the generation has several.", TEXT),
    flag("--force", "Replace the overlay's file for this generation."),
    _OVERLAY,
    CONFIG,
)
def _add_toolchain(toolchain: str, tree: tuple[Path, ...], cuda: str | None, force: bool, **values: Any) -> int:
    """Derive a generation, such as gompi/2026.1, from an easyconfigs tree.

    Prints its file, and writes it to the overlay if there is one.
    """
    configured = config_of(values).site.overlay
    folder = values["overlay"] or configured
    text, path = benchenv.add_toolchain(folder, toolchain, trees=list(tree), cuda=cuda, force=force)
    click.echo(text, nl=False)
    if folder:
        click.echo(f"Wrote {path}", err=True)
        _remind(folder, configured)
    return 0


command = click.Group(
    commands={"list": _list, "add-version": _add_version, "add-toolchain": _add_toolchain},
    help="List the known versions and toolchains, or add one.",
)


def _remind(overlay: Path, configured: Path | None) -> None:
    if not configured or configured.resolve() != overlay.resolve():
        click.echo(f"To use it, put `site: {{overlay: {overlay}}}` in benchenv.yaml.", err=True)


def _catalog_text(catalog: Catalog, fabrics: Iterable[Fabric]) -> str:
    lines = []
    for suite in catalog.suites.values():
        for version, release in suite.releases.items():
            lines.append(f"{suite.name:<22}{version:<9}checksum {release.checksum}: {release.source}")
    lines.append("")
    for label, toolchain in catalog.toolchains.items():
        parts = [f"GCCcore {toolchain.gcccore}"] if toolchain.gcccore else []
        parts += [f"{toolchain.mpi.name} {toolchain.mpi.version}"] if toolchain.mpi else ["what is installed here"]
        parts += (
            [f"CUDA {toolchain.cuda.version}, NCCL {toolchain.cuda.nccl or 'of its own'}"] if toolchain.cuda else []
        )
        parts += [f"ROCm {toolchain.rocm.version}, RCCL {toolchain.rocm.rccl}"] if toolchain.rocm else []
        lines.append(f"{label:<16}{', '.join(parts)}" + (f". {toolchain.note}" if toolchain.note else ""))
    lines += ["", *(f"{each.name:<16}{each.description or 'a fabric preset'}" for each in fabrics)]
    return "\n".join(map(one_line, lines))
