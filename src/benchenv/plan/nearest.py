"""Find the easyconfig of upstream's tree that is most like a cell's."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path

from benchenv.base.files import read_text
from benchenv.catalog import Toolchain
from benchenv.catalog.cell import Cell, NearestEasyconfig
from benchenv.catalog.gpus import accel_of
from benchenv.recipes.bump import GPU_STACK
from benchenv.recipes.easyconfig import easyconfig_path
from benchenv.recipes.easyconfig_text import EasyconfigText, entry_name
from benchenv.upstream.layout import easyconfigs_of

MAX_EASYCONFIG_BYTES = 2**20


def nearest_easyconfig(cell: Cell, roots: Sequence[Path]) -> NearestEasyconfig | None:
    """The easyconfig that a person would copy: of the same suite, and for the same GPUs or for none.

    Among those, prefer the same toolchain, then the same kind of toolchain, then the nearest generation and version.
    """
    own, ranked = easyconfig_path(cell).name, []
    for path in easyconfigs_of(cell.suite.easybuild_name, roots):
        try:
            file = EasyconfigText(read_text(path, MAX_EASYCONFIG_BYTES).replace("\r\n", "\n"))
        except (SyntaxError, ValueError):
            continue
        version, toolchain = file.literal("version"), file.literal("toolchain")
        if not isinstance(version, str) or not isinstance(toolchain, dict):
            continue
        names = [entry_name(each) or "" for each in file.entries("dependencies")]
        accel = accel_of([*names, *(["CUDA"] if "--enable-cuda" in file.text else [])])
        accel = accel if accel in cell.suite.accels else cell.suite.accels[0]
        if accel in (cell.accel, "none") and file.literal("name") == cell.suite.easybuild_name:
            label = f"{toolchain.get('name')}/{toolchain.get('version')}"
            distance = (
                path.name != own,
                accel != cell.accel,
                # A file with a suffix of its own, such as -debug, has options that only it should have.
                not re.fullmatch(r"(-CUDA-[^-]*|-ROCm-[^-]*|-CPU)?", str(file.literal("versionsuffix") or "")),
                label != cell.toolchain.label,
                toolchain.get("name") != cell.toolchain.name,
                abs(_year(label) - _year(cell.toolchain.label)),
                -difflib.SequenceMatcher(None, path.name, own).ratio(),
            )
            ranked.append((distance, path.name, version, label, file))
    if not ranked:
        return None
    _, name, version, label, file = min(ranked, key=lambda each: each[:2])
    versions = {} if label == cell.toolchain.label else _dependency_versions(file, cell.toolchain, roots)
    return NearestEasyconfig(name, file.text, version, versions)


def _year(label: str) -> float:
    """When a toolchain came out: 2025.5 for gompi/2025b, gmpich/2025.07 and NVHPC/25.9."""
    match = re.search(r"/(?:20)?(\d\d)(?:(b)|\.(\d\d)|\.(\d))?", label)
    if not match:
        return 0
    second_half = match[2] or int(match[3] or 0) > 6 or int(match[4] or 0) > 1
    return 2000 + int(match[1]) + (0.5 if second_half else 0)


def _dependency_versions(file: EasyconfigText, toolchain: Toolchain, roots: Sequence[Path]) -> dict[str, str]:
    """For each further dependency of a file, the newest version that the tree has for the toolchain."""
    levels = [toolchain.label.replace("/", "-"), f"GCC-{toolchain.gcccore}", f"GCCcore-{toolchain.gcccore}"]
    names = {entry_name(each) or "" for name in ("dependencies", "builddependencies") for each in file.entries(name)}
    versions = {}
    for name in names - {"", *GPU_STACK}:
        pattern = rf"{re.escape(name)}-([\w.]+)-(?:{'|'.join(map(re.escape, levels))})\.eb"
        found = [match[1] for path in easyconfigs_of(name, roots) if (match := re.fullmatch(pattern, path.name))]
        if found:
            versions[name] = max(found, key=lambda version: list(map(int, re.findall(r"\d+", version))))
    return versions
