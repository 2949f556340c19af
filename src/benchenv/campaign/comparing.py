"""`compare`, `baseline` and `tune`, from the paths that a user names."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import in_turn, read_bytes, write_atomically
from benchenv.base.names import count, lookup
from benchenv.base.quantities import DEFAULT_TOLERANCE, Sizes, read_sizes
from benchenv.campaign.folders import Source
from benchenv.campaign.reading import NO_TABLE, NOT_NAMED, read_records, read_result, short_names
from benchenv.record.baseline import Baseline, baseline_of, load_baseline, save_baseline
from benchenv.record.model import NO_RECORD, Key, Record, Run
from benchenv.record.series import Series, series_of, setting_text
from benchenv.record.shards import missing_runs
from benchenv.record.verdict import verdict
from benchenv.report.wording import run_label
from benchenv.speed import tuner_file
from benchenv.speed.compare import Comparison, Criteria, compare_series
from benchenv.speed.pairing import select
from benchenv.speed.tune import Tuned, tune_series

_LISTED_AT_MOST = 5


@dataclass(frozen=True)
class _Side:
    series: list[Series]
    runs: Sequence[Run] = ()
    #: None for a baseline.
    record: Record | None = None

    def narrowed(self, terms: Sequence[str] = (), benchmarks: Sequence[str] = ()) -> "_Side":
        """An install or a setting can be named though none of its runs gave a figure."""
        measured = set(map(_arm, self.series))
        empty = [_stand_in(run) for run in self.runs if _arm(run) not in measured]
        arms = set(map(_arm, select([*self.series, *empty], terms)))
        series = [
            each for each in self.series if _arm(each) in arms and (not benchmarks or each.key.benchmark in benchmarks)
        ]
        # A log that does not name its benchmark may be of any.
        wanted = {*benchmarks, NO_TABLE, NOT_NAMED}
        runs = [run for run in self.runs if _arm(run) in arms and (not benchmarks or run.benchmark in wanted)]
        return replace(self, series=series, runs=runs)

    @property
    def usable(self) -> list[Series]:
        """The whole tables of failed runs are shown if there is nothing else. They never make a pass."""
        return [each for each in self.series if not each.failed] or self.series

    def troubles(self, status: str) -> list[str]:
        runs = [run for run in self.runs if run.status == status]
        texts = list(dict.fromkeys(f"{run.benchmark} of {run.install}: {run.reason}" for run in runs))
        more = len(texts) - _LISTED_AT_MOST
        return texts[:_LISTED_AT_MOST] + ([f"{more} more"] if more > 0 else [])


def compare(
    a: Source,
    b: Source | None = None,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    a_only: Sequence[str] = (),
    b_only: Sequence[str] = (),
    benchmarks: Sequence[str] = (),
    metric: str | None = None,
    sizes: str | None = None,
    overlay: Path | None = None,
) -> Comparison:
    """Judge B against A. With no `b`, both are in `a`, and `a_only` and `b_only` tell them apart."""
    paths = [a] if b is None else [a, b]
    sides = [_side(path, overlay, name) for path, name in zip(paths, short_names(paths), strict=True)]
    known = {name: name for side in sides for each in side.series if (name := each.key.benchmark)}
    known |= {run.benchmark: run.benchmark for side in sides for run in side.runs}
    names = [lookup("benchmark", typed, known) for typed in benchmarks]
    first, second = (
        _split(sides[0], a_only, b_only) if b is None else (sides[0].narrowed(a_only), sides[1].narrowed(b_only))
    )
    first, second = first.narrowed(benchmarks=names), second.narrowed(benchmarks=names)

    failures = tuple(f"B failed in {text}" for text in second.troubles("failed"))
    if second.record and not (b_only or b is None or names):
        broken = [build for build in second.record.builds if "failed" in (build.status, build.check)]
        failures += tuple(f"B failed to check or build {build.cell}" for build in broken)
    if failures and all(each.failed for each in second.series) and not _is_comparable(first, second):
        return Comparison(tolerance, (), failures=failures)
    for path, side in ((a, first), (b or a, second)):
        if not side.series:
            fix = "\n".join([*side.troubles("failed"), *side.troubles("skipped")])
            raise InputError("it holds no whole table to compare", place=str(path), fix=fix)
    criteria = Criteria(tolerance, metric, read_sizes(sizes) if sizes else Sizes(), whole=first.record is not None)
    found = compare_series(first.usable, second.usable, criteria)
    gaps = [f"A failed in {text}" for text in first.troubles("failed")]
    gaps += [f"B did not run {text}" for text in second.troubles("skipped")]
    gaps += ["B was stopped before its end"] if second.record and second.record.finished is None else []
    return replace(found, gaps=(*found.gaps, *gaps), failures=failures)


def _is_comparable(first: _Side, second: _Side) -> bool:
    """A failed run can lack the very metric that is compared."""
    metrics = {name for each in first.series for name in each.main}
    return any(name in metrics for each in second.series for name in each.main)


def write_baseline(
    paths: Sequence[Source],
    out: Path,
    *,
    only: Sequence[str] = (),
    force: bool = False,
    overlay: Path | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Series]:
    """Runs with the same key, install and setting are repeats, in whichever of the paths. Returns what was saved.

    `warn` is told of each shard that has no record among them.
    """
    by_path = _records(paths, overlay, "logs")
    records = list(by_path.values())
    for path, record in by_path.items():
        if not force and (record.finished is None or verdict(record).word == "FAILED"):
            fix = "--force saves its passed runs all the same."
            raise InputError(f"these results are not good: {verdict(record).reason}", place=str(path), fix=fix)
    series = select([each for each in series_of(*records) if not each.failed], only)
    if not series:
        raise InputError("there is no passed run with figures to save")
    with in_turn(out.parent):
        save_baseline(baseline_of(series, load_baseline(out) if out.exists() else None), out)
    for gap in _missing_shards(records):
        warn(f"{gap}, so the baseline gets no result of it")
    return series


def _records(paths: Sequence[Source], overlay: Path | None = None, name: str | None = None) -> dict[Source, Record]:
    records = {}
    for path, record in read_records(paths, overlay, name).values():
        if isinstance(record, InputError):
            raise record
        if record:
            records[path] = record
    return records


def _missing_shards(records: Sequence[Record]) -> list[str]:
    runs = [*missing_runs(records), *(run for record in records for run in record.runs)]
    return [f"the shard with {run.install} has no record" for run in runs if run.benchmark == NO_RECORD]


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


def tune(paths: Sequence[Source], *, only: Sequence[str] = (), tolerance: float = DEFAULT_TOLERANCE) -> Tuning:
    records = list(_records(paths).values())
    series = select(series_of(*records), only)
    installs = {each.install for each in series}
    runs = [run for record in records for run in record.runs if run.install in installs or not only]
    # A setting that failed once is no choice, however fast its other runs were.
    failed = {(_arm(run), run.benchmark, run.nodes) for run in runs if run.status == "failed"}
    series = [each for each in series if (_arm(each), each.key.benchmark, each.key.nodes) not in failed]
    tuned, gaps = tune_series(series, tolerance)
    for status in ("failed", "skipped"):
        if labels := list(dict.fromkeys(run_label(run).partition(" #")[0] for run in runs if run.status == status)):
            gaps.append(f"{count(len(labels), 'setting')} had {status} runs: {', '.join(labels[:_LISTED_AT_MOST])}")
    gaps += ["the sweep was stopped before its end"] * any(record.finished is None for record in records)
    gaps += _missing_shards(records)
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


def _arm(each: Series | Run) -> object:
    return each.install, each.place, *each.setting.items()


def _stand_in(run: Run) -> Series:
    return Series(key=Key(run.suite), install=run.install, setting=run.setting, place=run.place, curves={})


def _side(path: Source, overlay: Path | None, name: str) -> _Side:
    result = read_result(path, overlay, name)
    return (
        _Side(list(result.results)) if isinstance(result, Baseline) else _Side(series_of(result), result.runs, result)
    )


def _split(side: _Side, a_only: Sequence[str], b_only: Sequence[str]) -> tuple[_Side, _Side]:
    """A side that is not named is the rest. With neither named, there must be two."""
    arms = list({_arm(each): each for each in [*map(_stand_in, side.runs), *side.series]}.values())
    if not (a_only or b_only):
        if len(arms) != 2:
            listed = "".join(f"\n  {each.arm}" for each in arms[:20])
            fix = f"Name a second path, or choose the sides with --a and --b among:{listed}"
            raise InputError(f"there are not two things to compare, but {len(arms)}", fix=fix)
        a_only = [arms[0].install, setting_text(arms[0].setting) or "default", *filter(None, [arms[0].place])]
    named = side.narrowed(a_only or b_only)
    taken = {*map(_arm, named.series), *map(_arm, named.runs)}
    rest = replace(
        side,
        series=[each for each in side.series if _arm(each) not in taken],
        runs=[run for run in side.runs if _arm(run) not in taken],
    )
    if not (rest.series or rest.runs) or list(a_only) == list(b_only) != []:
        raise InputError("both sides are the same results", fix="Choose them apart with --a and --b.")
    return (named, rest.narrowed(b_only)) if a_only else (rest, named)
