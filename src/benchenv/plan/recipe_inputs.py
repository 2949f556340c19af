"""Give cells what their recipes need from the site's files: checksums, patches, and the easyconfig to bump."""

from dataclasses import replace
from pathlib import Path

from benchenv.base.files import read_bytes
from benchenv.catalog.cell import Cell
from benchenv.config import Site
from benchenv.plan.cells import Cells
from benchenv.plan.checksums import with_checksums
from benchenv.upstream.site_trees import upstream_trees

MAX_PATCH_BYTES = 2**24


def with_recipe_inputs(cells: Cells, site: Site, *, download: bool = False) -> Cells:
    completed = (_completed(cell, site) for cell in with_checksums(cells.cells, site, download=download))
    return Cells(tuple(completed), cells.excluded)


def site_patch(name: str, site: Site) -> Path | None:
    """Find a patch anywhere in the overlay, or at the top of a source folder or a robot path."""
    in_overlay = sorted(site.overlay.rglob(name)) if site.overlay else []
    paths = [*in_overlay, *(folder / name for folder in (*site.sources, *site.robot_paths))]
    return next((path for path in paths if path.is_file()), None)


def _completed(cell: Cell, site: Site) -> Cell:
    if cell.manager != "easybuild":
        return cell
    paths = {rule.patch.name: site_patch(rule.patch.name, site) for rule in cell.rules if rule.patch}
    if patches := {name: read_bytes(path, MAX_PATCH_BYTES) for name, path in paths.items() if path}:
        cell = replace(cell, patch_files=patches)
    if site.style != "minimal" or not cell.is_for_upstream:
        return cell
    from benchenv.plan.nearest import nearest_easyconfig

    ignored = "a minimal easyconfig builds the suite for its default GPU architectures, whatever gpu_archs says"
    notes = (*cell.source_notes, *([ignored] if cell.gpu_archs else []))
    nearest = nearest_easyconfig(cell, upstream_trees(site))
    return replace(cell, style="minimal", nearest=nearest, source_notes=notes)
