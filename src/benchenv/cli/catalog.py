"""`catalog`: list it, and add to a site's overlay."""

from pathlib import Path
from typing import Any

import click

from benchenv.cli import options

_overlay_option = click.option(
    "--overlay", type=options.PATH, metavar="DIR", help="The overlay. [default: site.overlay]"
)


@click.group("catalog")
def catalog_group() -> None:
    """List the known versions and toolchains, or add one."""


@catalog_group.command("list")
@options.config
def list_command(**flags: Any) -> int:
    """List the suites' versions, the toolchains and the fabric presets."""
    from benchenv.catalog import load_catalog
    from benchenv.catalog.fabrics import load_fabrics
    from benchenv.cli.flags import read_config
    from benchenv.cli.listing import catalog_text

    overlay = read_config(flags).site.overlay
    click.echo(catalog_text(load_catalog(overlay), load_fabrics(overlay).values()))
    return 0


@catalog_group.command("add-version")
@click.argument("suite")
@click.argument("version")
@click.option("--archive", type=options.PATH, metavar="FILE", help="Read this archive and download nothing.")
@click.option("--url", type=options.TEXT, metavar="URL", help="Where the archive is, if not at upstream's usual URL.")
@click.option("--commit", type=options.TEXT, metavar="HASH", help="For rccl-tests: the full hash of the commit.")
@click.option(
    "--force", is_flag=True, help="Accept an archive that differs from the catalog's, or names another version."
)
@_overlay_option
@options.config
def add_version_command(suite: str, version: str, overlay: Path | None, config: Path | None, **choices: Any) -> int:
    """Add a version to the overlay, with the checksum of its archive."""
    from benchenv.base.errors import InputError
    from benchenv.campaign.overlay import add_version
    from benchenv.cli.flags import read_config

    configured = read_config({"config": config}).site.overlay
    folder = overlay or configured
    if folder is None:
        raise InputError("there is no overlay to add it to", fix="Use --overlay DIR, or set site.overlay.")
    added = add_version(folder, suite, version, **choices)
    click.echo(f"{added.sha256}  {added.archive}")
    click.echo(f"Wrote {added.entry}" if added.entry else "The catalog has this version with the same checksum.")
    _remind(folder, configured)
    return 0


@catalog_group.command("add-toolchain")
@click.argument("toolchain")
@options.trees
@click.option("--cuda", type=options.TEXT, metavar="VERSION", help="Which CUDA stack, if the generation has several.")
@click.option("--force", is_flag=True, help="Replace the overlay's file for this generation.")
@_overlay_option
@options.config
def add_toolchain_command(toolchain: str, tree: tuple[Path, ...], overlay: Path | None, **flags: Any) -> int:
    """Derive a generation, such as gompi/2026.1, from an easyconfigs tree.

    Prints its file, and writes it to the overlay if there is one.
    """
    from benchenv.campaign.overlay import add_toolchain
    from benchenv.cli.flags import read_config

    configured = read_config(flags).site.overlay
    folder = overlay or configured
    text, path = add_toolchain(folder, toolchain, trees=list(tree), cuda=flags["cuda"], force=flags["force"])
    click.echo(text, nl=False)
    if folder:
        click.echo(f"Wrote {path}", err=True)
        _remind(folder, configured)
    return 0


def _remind(overlay: Path, configured: Path | None) -> None:
    if not configured or configured.resolve() != overlay.resolve():
        click.echo(f"To use it, put `site: {{overlay: {overlay}}}` in benchenv.yaml.", err=True)


COMMANDS = (catalog_group,)
