"""Compare the results under two paths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.names import lookup
from benchenv.base.quantities import DEFAULT_TOLERANCE, Sizes, read_sizes
from benchenv.record.baseline import Baseline
from benchenv.record.model import Key, Record, Run
from benchenv.record.series import Series, arm_of, series_of, setting_text
from benchenv.results.folders import ResultsPath
from benchenv.results.read import NO_TABLE, NOT_NAMED, read_result, short_names
from benchenv.speed.compare import Comparison, Criteria, compare_series
from benchenv.speed.pairing import select

_LISTED_AT_MOST = 5


@dataclass(frozen=True)
class _Side:
    series: list[Series]
    runs: Sequence[Run] = ()
    #: None if this side is a baseline.
    record: Record | None = None

    def narrowed(self, terms: Sequence[str] = (), benchmarks: Sequence[str] = ()) -> "_Side":
        """Keep the results that match `terms` and `benchmarks`. A term may name an install or setting with no data."""
        measured = set(map(arm_of, self.series))
        empty = [_stand_in(run) for run in self.runs if arm_of(run) not in measured]
        arms = set(map(arm_of, select([*self.series, *empty], terms)))
        series = [
            each
            for each in self.series
            if arm_of(each) in arms and (not benchmarks or each.key.benchmark in benchmarks)
        ]
        # Keep the logs that do not name their benchmark: they may be of a wanted one.
        wanted = {*benchmarks, NO_TABLE, NOT_NAMED}
        runs = [run for run in self.runs if arm_of(run) in arms and (not benchmarks or run.benchmark in wanted)]
        return replace(self, series=series, runs=runs)

    @property
    def usable(self) -> list[Series]:
        """The series of passed runs or, if there are none, those of failed runs, which are shown but never pass."""
        return [each for each in self.series if not each.failed] or self.series

    def troubles(self, status: str) -> list[str]:
        runs = [run for run in self.runs if run.status == status]
        texts = list(dict.fromkeys(f"{run.benchmark} of {run.install}: {run.reason}" for run in runs))
        more = len(texts) - _LISTED_AT_MOST
        return texts[:_LISTED_AT_MOST] + ([f"{more} more"] if more > 0 else [])


def compare(
    a: ResultsPath,
    b: ResultsPath | None = None,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    a_only: Sequence[str] = (),
    b_only: Sequence[str] = (),
    benchmarks: Sequence[str] = (),
    metric: str | None = None,
    sizes: str | None = None,
    overlay: Path | None = None,
) -> Comparison:
    """Judge B against A. Without `b`, both sides are in `a`, and `a_only` and `b_only` select them."""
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
    """Whether the two sides share a main metric. A failed run can lack the metric that is to be compared."""
    metrics = {name for each in first.series for name in each.main}
    return any(name in metrics for each in second.series for name in each.main)


def _stand_in(run: Run) -> Series:
    return Series(key=Key(run.suite), install=run.install, setting=run.setting, place=run.place, curves={})


def _side(path: ResultsPath, overlay: Path | None, name: str) -> _Side:
    result = read_result(path, overlay, name)
    return (
        _Side(list(result.results)) if isinstance(result, Baseline) else _Side(series_of(result), result.runs, result)
    )


def _split(side: _Side, a_only: Sequence[str], b_only: Sequence[str]) -> tuple[_Side, _Side]:
    """Split one set of results into A and B. A side that is not named gets what the other side leaves.

    If neither side is named, there must be exactly two combinations of install, setting and place.
    """
    arms = list({arm_of(each): each for each in [*map(_stand_in, side.runs), *side.series]}.values())
    if not (a_only or b_only):
        if len(arms) != 2:
            listed = "".join(f"\n  {each.arm}" for each in arms[:20])
            fix = f"Name a second path, or choose the sides with --a and --b among:{listed}"
            raise InputError(f"there are not two things to compare, but {len(arms)}", fix=fix)
        a_only = [arms[0].install, setting_text(arms[0].setting) or "default", *filter(None, [arms[0].place])]
    named = side.narrowed(a_only or b_only)
    taken = {*map(arm_of, named.series), *map(arm_of, named.runs)}
    rest = replace(
        side,
        series=[each for each in side.series if arm_of(each) not in taken],
        runs=[run for run in side.runs if arm_of(run) not in taken],
    )
    if not (rest.series or rest.runs) or list(a_only) == list(b_only) != []:
        raise InputError("both sides are the same results", fix="Choose them apart with --a and --b.")
    return (named, rest.narrowed(b_only)) if a_only else (rest, named)
