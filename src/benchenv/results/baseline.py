"""Save results as a baseline."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import folder_lock
from benchenv.record.baseline import baseline_of, load_baseline, save_baseline
from benchenv.record.series import Series, series_of
from benchenv.record.verdict import verdict
from benchenv.results.folders import ResultsPath
from benchenv.results.read import require_records
from benchenv.results.shards import missing_shards
from benchenv.speed.compare import Criteria, judge_pairs
from benchenv.speed.pairing import select


def write_baseline(
    paths: Sequence[ResultsPath],
    out: Path,
    *,
    only: Sequence[str] = (),
    force: bool = False,
    overlay: Path | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Series]:
    """Save the passed results under `paths` in the baseline `out`, and return the series that were saved.

    Runs with the same key, install and setting count as repeats, even if they are under different paths. `warn` is
    called for each shard whose record is missing.
    """
    by_path = require_records(paths, overlay, "logs")
    records = list(by_path.values())
    for path, record in by_path.items():
        if not force and (record.finished is None or verdict(record).word == "FAILED"):
            fix = "--force saves its passed runs all the same."
            raise InputError(f"these results are not good: {verdict(record).reason}", place=str(path), fix=fix)
    series = select([each for each in series_of(*records) if not each.failed], only)
    if not series:
        raise InputError("there is no passed run with figures to save")
    with folder_lock(out.parent):
        save_baseline(baseline_of(series, load_baseline(out) if out.exists() else None), out)
    for gap in missing_shards(records):
        warn(f"{gap}, so the baseline gets no result of it")
    return series


def describe_change(earlier: Series, later: Series, tolerance: float) -> str:
    """How a result compares with the one that it replaces in a baseline, such as "the same within 5%"."""
    (pair,) = judge_pairs([(earlier, later)], Criteria(tolerance, whole=False))
    return pair.summary
