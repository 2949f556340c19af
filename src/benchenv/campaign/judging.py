"""Complete a run's entry in the record from the files that it left."""

import dataclasses
import io
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.files import explained
from benchenv.base.ldd import Libraries, parse_libraries
from benchenv.catalog.causes import Causes, Stage
from benchenv.catalog.metrics import metric_groups
from benchenv.judge import judge_run
from benchenv.judge.install import Inspection
from benchenv.judge.telemetry import summarise, telemetry_findings
from benchenv.parse import Log, parse_log, parse_stream
from benchenv.parse.nodes import NodeReport, parse_nodes
from benchenv.plan.runs import RunSpec
from benchenv.record.model import Finding, Run, Table
from benchenv.run.elf import read_program
from benchenv.run.launch import Launch, Preparer, Result
from benchenv.run.launchers import Mpiexec

# A run that printed too much has failed already, and may have printed rows without end. Only its start is read.
_FLOOD_BYTES = 2**18
_STAGES: tuple[Stage, ...] = ("launch", "run")


@dataclass
class Judging:
    out: Path
    causes: Causes
    _reports: dict[Path, list[NodeReport]] = field(default_factory=dict)
    _libraries: dict[Path, Libraries] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """The signatures are compiled now, while the installs are being looked at, and not between two runs."""
        parse_log("", causes=self.causes, stages=_STAGES)
        metric_groups()

    def reports(self, file: Path) -> list[NodeReport]:
        """The runs of a job share one file, which is read once."""
        if file not in self._reports:
            self._reports = {file: parse_nodes(_text(file))}
        return self._reports[file]

    def damage(self, file: Path, since: float) -> Result | None:
        """The verdict of a run that was cut off, if its GPUs failed under it. A second try would count from there."""
        telemetry = list(summarise(parse_nodes(_text(file)), since, math.inf))
        errors = (each for each in telemetry_findings(telemetry, self.causes) if each.severity == "error")
        return next((Result(None, nodes=file.name, cause=each.cause, detail=each.evidence) for each in errors), None)

    def judged(self, run: Run, launch: Launch, result: Result, preparer: Preparer, reports: list[NodeReport]) -> Run:
        spec = launch.spec
        if result.asked is not None:
            spec = dataclasses.replace(spec, place=replace(spec.place, names=tuple(result.asked.split())))
        log = self._read(launch, result)
        ran_on = sorted({task.node for task in log.tasks}) or [each.node.name for each in reports][: spec.nodes]
        reports = [each for each in reports if each.node.name in ran_on]
        telemetry = tuple(summarise(reports, result.started, result.ended)) if spec.uses_gpus and result.ended else ()
        besides: list[Finding] = [self.causes[result.cause].finding(result.detail)] if result.cause else []
        besides += telemetry_findings(telemetry, self.causes)
        if launch.notes:
            besides.append(self.causes["fabric-setting-open"].finding("; ".join(launch.notes)))
        seen = self._inspection(launch, preparer, reports)
        judgement = judge_run(spec, log, result.exit_status, result.stopped or None, seen, besides)
        tables = [_completed(each, spec, judgement.status == "passed") for each in log.tables]
        return replace(
            run,
            status=judgement.status,
            reason=judgement.reason,
            log=run.log if launch.log.exists() else None,
            exit_status=result.exit_status,
            seconds=round(result.ended - result.started, 3) if result.ended else None,
            checks=judgement.checks,
            findings=judgement.findings,
            tables=tuple(tables),
            hosts=tuple(ran_on),
            job=result.job or None,
            libraries=seen.libraries.loaded,
            device_code=tuple(seen.device_code),
            telemetry=telemetry,
            started=_timestamp(result.started),
        )

    def _inspection(self, launch: Launch, preparer: Preparer, reports: list[NodeReport]) -> Inspection:
        target, launcher = preparer.target, preparer.launcher
        libraries = self._libraries.get(launch.libraries) or _libraries(launch.libraries, target.container is None)
        if launch.libraries.exists():
            self._libraries[launch.libraries] = libraries
        program = None if target.container else read_program(target.binaries[launch.spec.benchmark.name], if_gpu=True)
        gpus = [gpu for each in reports for gpu in each.node.gpus if program and gpu.accel == program.accel]
        code = program.device_code if program and launch.spec.uses_gpus else ()
        if isinstance(launcher, Mpiexec):
            return Inspection(libraries, code, gpus, launcher.flavour, str(launcher.path))
        return Inspection(libraries, code, gpus, launcher=" ".join(w for w in launch.argv[:2] if "--nodes" not in w))

    def _read(self, launch: Launch, result: Result) -> Log:
        if not launch.log.exists():
            return parse_log("", causes=self.causes)
        with explained("read it", launch.log), launch.log.open("rb") as stream:
            output = io.BytesIO(stream.read(_FLOOD_BYTES)) if result.stopped == "output limit" else stream
            try:
                return parse_stream(output, "", causes=self.causes, stages=_STAGES, debug=self._debug(launch))
            except InputError as error:
                return parse_log(f"ERROR: the output cannot be read: {error.cause}\n", causes=self.causes)

    def _debug(self, launch: Launch) -> Iterator[tuple[IO[bytes], str]]:
        for file in launch.debug_files():
            with file.open("rb") as stream:
                yield stream, str(file.relative_to(self.out))


def _completed(table: Table, spec: RunSpec, passed: bool) -> Table:
    """Add what the options say and the output does not: the program, and that its buffers are on the host."""
    if passed or not table.benchmark:
        table = replace(table, benchmark=spec.benchmark.name)
    if spec.request.buffers == "host" and (table.buffers == "unknown" or spec.suite.dialect == "nccl"):
        table = replace(table, buffers="host")
    return table


def _libraries(file: Path, on_this_host: bool) -> Libraries:
    found = parse_libraries(_text(file))
    # The file behind a link has the whole version in its name.
    real = {role: os.path.realpath(path) for role, path in found.loaded.items() if on_this_host}
    return Libraries(found.loaded | real, found.missing)


def _timestamp(seconds: float) -> str | None:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds") if seconds else None


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() else ""
