"""Find the best settings in the results of a sweep, and write them as a tuner's config."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import read_bytes, write_atomically
from benchenv.base.names import count
from benchenv.base.quantities import DEFAULT_TOLERANCE
from benchenv.record.series import arm_of, series_of
from benchenv.report.wording import run_label
from benchenv.results.folders import ResultsPath
from benchenv.results.read import require_records
from benchenv.results.shards import missing_shards
from benchenv.speed import tuner_file
from benchenv.speed.pairing import select
from benchenv.speed.tune import Tuned, tune_series

_LISTED_AT_MOST = 5


@dataclass(frozen=True)
class Tuning:
    tuned: tuple[Tuned, ...]
    #: What was left out.
    gaps: tuple[str, ...]
    #: The tuner's config, or None if the sweep has no setting that it can express.
    text: str | None

    @property
    def rules(self) -> list[str]:
        return [line for line in (self.text or "").splitlines() if line and not line.startswith("#")]


def tune(paths: Sequence[ResultsPath], *, only: Sequence[str] = (), tolerance: float = DEFAULT_TOLERANCE) -> Tuning:
    records = list(require_records(paths).values())
    series = select(series_of(*records), only)
    installs = {each.install for each in series}
    runs = [run for record in records for run in record.runs if run.install in installs or not only]
    # A setting that failed once is never chosen, however fast its other runs were.
    failed = {(arm_of(run), run.benchmark, run.nodes) for run in runs if run.status == "failed"}
    series = [each for each in series if (arm_of(each), each.key.benchmark, each.key.nodes) not in failed]
    tuned, gaps = tune_series(series, tolerance)
    for status in ("failed", "skipped"):
        if labels := list(dict.fromkeys(run_label(run).partition(" #")[0] for run in runs if run.status == status)):
            gaps.append(f"{count(len(labels), 'setting')} had {status} runs: {', '.join(labels[:_LISTED_AT_MOST])}")
    if any(record.finished is None for record in records):
        gaps.append("the sweep was stopped before its end")
    gaps += missing_shards(records)
    tunable = [each for each in series if tuner_file.collective_of(each.key) and not each.failed]
    ruled = [each for each in tunable if tuner_file.can_express(each.key, each.setting)]
    if not ruled:
        return Tuning(tuple(tuned), tuple(gaps), None)
    for_file, _ = tune_series([*(each for each in tunable if not each.setting), *ruled], tolerance)
    return Tuning(tuple(tuned), tuple(gaps), tuner_file.tuner_text(for_file))


def write_tuner(tuning: Tuning, out: Path, *, force: bool = False) -> None:
    if tuning.text is None:
        cause = "the plugin's rules need an algorithm and a protocol for one of NCCL's five collectives"
        raise InputError(cause, place=str(out), fix="Sweep both NCCL_ALGO and NCCL_PROTO, and no other variable.")
    if out.exists() and not force and not read_bytes(out, 2**24).startswith(tuner_file.FIRST_LINE.encode()):
        raise InputError("benchenv did not write this file", place=str(out), fix="--force replaces it.")
    write_atomically(out, tuning.text)
