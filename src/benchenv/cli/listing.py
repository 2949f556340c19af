"""What `plan` prints."""

from typing import Any

from benchenv.base.names import count
from benchenv.campaign.scope import Plan
from benchenv.plan.runs import RunSpec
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
            "gpu_archs": cell.gpu_archs,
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
    return to_json({"cells": cells, "installs": installs, "excluded": plan.excluded})


def _run_json(spec: RunSpec) -> dict[str, Any]:
    name = spec.benchmark.name
    return {"benchmark": name, "ranks": spec.ranks, "args": spec.args, "repeat": spec.repeat, "skip": spec.skip or None}


def plan_text(plan: Plan) -> str:
    titles = {cell.name: " ".join(["build", cell.name, *cell.gpu_archs]) for cell in plan.cells}
    titles |= {target.name: f"use {target.name} in {target.location}" for target in plan.existing}
    lines = []
    for name, specs in plan.runs.items():
        lines.append(titles[name])
        firsts = [spec for spec in specs if spec.repeat == 1]
        width = max((len(spec.benchmark.name) for spec in firsts if not spec.skip), default=0)
        skips: dict[str, list[str]] = {}
        for spec in firsts:
            if spec.skip:
                skips.setdefault(spec.skip, []).append(spec.benchmark.name)
            else:
                lines.append(
                    f"  run   {spec.benchmark.name:<{width}}  {count(spec.ranks, 'rank')}  {' '.join(spec.args)}"
                )
        lines += [f"  skip  {', '.join(names)}: {reason}" for reason, names in skips.items()]
    lines += [f"leave out {each.cell}: {each.reason}" for each in plan.excluded]
    specs = [spec for specs in plan.runs.values() for spec in specs]
    skipped = sum(bool(spec.skip) for spec in specs)
    totals = [
        count(len(plan.cells), "cell"),
        *([count(len(plan.existing), "existing install")] if plan.existing else []),
        count(len(specs) - skipped, "run"),
        f"{skipped} skipped on this host",
        f"{len(plan.excluded)} left out",
    ]
    return "".join(f"{one_line(line).rstrip()}\n" for line in [*lines, "", ", ".join(totals)])
