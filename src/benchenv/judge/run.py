"""Weigh how a run ended, what went wrong in its log, and its tables."""

import signal
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from benchenv.base.names import clip
from benchenv.judge.checks import CHECKS, Result
from benchenv.parse import Log
from benchenv.plan.runs import RunSpec
from benchenv.record.model import Check, Finding, Status


@dataclass(frozen=True)
class Judgement:
    status: Status
    #: Why it failed, in one line.
    reason: str
    checks: tuple[Check, ...]
    #: The most telling first.
    findings: tuple[Finding, ...]


def judge_run(spec: RunSpec, log: Log, exit_status: int, stopped_by: str | None = None) -> Judgement:
    results = {"exit": _exit(exit_status, stopped_by)}
    if log.tables:
        results |= {name: result for name, check in CHECKS.items() if (result := check(spec, log.tables))}
    else:
        detail = "no table in the output, which ends: " + " | ".join(clip(line.text, 200) for line in log.tail)
        remedy = "Run the script to see what the program does."
        results["output"] = Result("failed", detail if log.tail else "it printed nothing", "no-output", remedy)
    errors = [finding for finding in log.findings if finding.severity == "error"]
    # A launcher can report a crash before it has passed on the message that explains it.
    errors.sort(key=lambda finding: finding.cause in ("crash", "unreadable-line"))
    for finding in errors:
        name = "validation" if finding.cause == "wrong-results" else "log"
        if name not in results or results[name].state != "failed":
            results[name] = Result("failed", finding.evidence, finding.cause, finding.remedy)

    failures = [
        Finding(result.cause, "error", result.detail, result.remedy)
        for result in results.values()
        if result.state == "failed"
    ]
    # Being stopped explains all that follows from it. Otherwise the log's own words come first.
    by_cause: dict[str, Finding] = {}
    for finding in [*(failures[:1] if stopped_by else []), *errors, *failures]:
        by_cause.setdefault(finding.cause, finding)
    findings = list(by_cause.values())
    if findings and (caveat := spec.suite.caveats.get(spec.benchmark.name)):
        findings[0] = msgspec.structs.replace(findings[0], remedy=f"{findings[0].remedy} {caveat}")
    return Judgement(
        "failed" if findings else "passed",
        findings[0].evidence if findings else "",
        tuple(Check(name, result.state, result.detail) for name, result in results.items()),
        (*findings, *(finding for finding in log.findings if finding.severity != "error")),
    )


def _exit(status: int, stopped_by: str | None) -> Result:
    if stopped_by == "time limit":
        remedy = "If the log was still growing, raise --timeout. If not, the ranks hang: check the transport."
        return Result("failed", "stopped at the time limit", "hang", remedy)
    if stopped_by:
        return Result("failed", f"stopped at the {stopped_by}", "runaway-output", "Turn the debug output down.")
    if status == 0:
        return Result("passed", "exit status 0")
    detail = f"exit status {status}"
    with suppress(ValueError):
        detail = f"killed by {signal.Signals(-status).name}"
    return Result("failed", detail, "exit-status", "Read the end of the log.")
