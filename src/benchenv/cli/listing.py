"""What `plan` and `catalog list` print."""

from collections.abc import Iterable
from typing import Any

from benchenv.base.names import count
from benchenv.campaign.scope import Plan
from benchenv.catalog import Catalog
from benchenv.catalog.fabrics import Fabric
from benchenv.plan.runs import RunSpec
from benchenv.record.series import setting_text
from benchenv.record.store import to_json
from benchenv.report.wording import one_line


def plan_json(plan: Plan) -> str:
    cells = [
        {
            "cell": cell.name,
            "suite": cell.suite.name,
            "version": cell.version,
            "toolchain": cell.toolchain.label,
            "accel": cell.accel,
            "manager": cell.manager,
            "gpu_archs": cell.gpu_archs,
            "notes": cell.notes,
            "runs": list(map(_run_json, plan.runs[cell.name])),
        }
        for cell in plan.cells
    ]
    installs = [
        {
            "install": target.name,
            "suite": target.contents.suite.name,
            "location": str(target.location),
            "runs": list(map(_run_json, plan.runs[target.name])),
        }
        for target in plan.existing
    ]
    return to_json(
        {
            "cells": cells,
            "installs": installs,
            "excluded": plan.excluded,
            "selected": plan.share.own if plan.share else (),
        }
    )


def _run_json(spec: RunSpec) -> dict[str, Any]:
    name = spec.benchmark.name
    return {
        "benchmark": name,
        "ranks": spec.ranks,
        "nodes": spec.nodes,
        "partition": spec.place.partition,
        "args": spec.args,
        "repeat": spec.repeat,
        "setting": spec.setting,
        "skip": spec.skip or None,
    }


def _where(spec: RunSpec) -> str:
    place = spec.place
    nodes = ", ".join(place.names[: spec.nodes]) or count(spec.nodes, "node")
    return f" on {nodes}{f' of {place.partition}' if place.partition else ''}" if place.on_cluster else ""


def plan_text(plan: Plan) -> str:
    titles = {cell.name: " ".join(["build", cell.name, *cell.gpu_archs]) for cell in plan.cells}
    titles |= {target.name: f"use {target.name} in {target.location}" for target in plan.existing}
    notes = {cell.name: cell.notes for cell in plan.cells}
    lines = []
    for name, specs in plan.runs.items():
        lines.append(titles[name])
        lines += [f"  note  {note}" for note in notes.get(name, ())]
        firsts = [spec for spec in specs if spec.repeat == 1]
        width = max((len(spec.benchmark.name) for spec in firsts if not spec.skip), default=0)
        skips: dict[str, list[str]] = {}
        for spec in firsts:
            if spec.skip:
                skips.setdefault(spec.skip, []).append(spec.benchmark.name)
            else:
                ranks = count(spec.ranks, "rank") + _where(spec)
                words = f"{' '.join(spec.args)}  {setting_text(spec.setting)}"
                lines.append(f"  run   {spec.benchmark.name:<{width}}  {ranks}  {words}")
        lines += [f"  skip  {', '.join(dict.fromkeys(names))}: {reason}" for reason, names in skips.items()]
    lines += [f"note {note}" for note in plan.notes]
    lines += [f"leave out {each.cell}: {each.reason}" for each in plan.excluded]
    specs = [spec for specs in plan.runs.values() for spec in specs]
    skipped = sum(bool(spec.skip) for spec in specs)
    totals = [
        count(len(plan.cells), "cell"),
        *([count(len(plan.existing), "existing install")] if plan.existing else []),
        count(len(specs) - skipped, "run"),
        f"{skipped} skipped" + ("" if plan.cluster else " on this host"),
        f"{len(plan.excluded)} left out",
    ]
    return "".join(f"{one_line(line).rstrip()}\n" for line in [*lines, "", ", ".join(totals)])


def catalog_text(catalog: Catalog, fabrics: Iterable[Fabric]) -> str:
    lines = []
    for suite in catalog.suites.values():
        for version, release in suite.releases.items():
            lines.append(f"{suite.name:<22}{version:<9}checksum {release.checksum}: {release.source}")
    lines.append("")
    for label, toolchain in catalog.toolchains.items():
        parts = [f"GCCcore {toolchain.gcccore}"] if toolchain.gcccore else []
        parts += [f"{toolchain.mpi.name} {toolchain.mpi.version}"] if toolchain.mpi else ["what is installed here"]
        parts += [f"CUDA {toolchain.cuda.version}, NCCL {toolchain.cuda.nccl}"] if toolchain.cuda else []
        parts += [f"ROCm {toolchain.rocm.version}, RCCL {toolchain.rocm.rccl}"] if toolchain.rocm else []
        lines.append(f"{label:<16}{', '.join(parts)}" + (f". {toolchain.note}" if toolchain.note else ""))
    lines += ["", *(f"{each.name:<16}{each.description or 'a fabric preset'}" for each in fabrics)]
    return "\n".join(map(one_line, lines))
