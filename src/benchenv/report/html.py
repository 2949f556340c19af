"""The HTML report: one file, with no script and nothing to load."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from markupsafe import Markup

from benchenv.base.names import count
from benchenv.base.quantities import figure, size_text
from benchenv.base.templates import template
from benchenv.record.model import Advice, Record, Status, Telemetry
from benchenv.record.series import Point
from benchenv.record.verdict import WORST_FIRST, verdict, worst
from benchenv.report import plots, wording
from benchenv.report.charts import Chart, size_charts, trend_charts
from benchenv.report.subjects import Subject, subjects

_SUMMED = ("ecc_corrected", "ecc_uncorrected")


@dataclass(frozen=True)
class _Claim:
    #: `passed`, `failed`, `skipped`, or `none` where nothing is claimed.
    state: str
    text: str


def render_html(record: Record, history: Sequence[Record] = ()) -> str:
    page = template(
        Path(__file__).parent / "templates/report.html.j2",
        {"figure": figure, "size": size_text, "command": shlex.join, "counted": count},
        autoescape=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.one_line(value) if type(value) is str else value,
    )
    groups = sorted(subjects(record), key=lambda each: WORST_FIRST.index(each.status))
    charts = [*size_charts(record), *trend_charts(history)]
    return page.render(
        record=record,
        verdict=verdict(record),
        wording=wording,
        plots=plots,
        subjects=groups,
        tally=Counter(each.status for each in groups),
        claims=_claims,
        failures=_failures(groups),
        charts=[(chart, Markup(plots.inline_svg(chart, number))) for number, chart in enumerate(charts)],
        values=_values,
        advice=_by_figure(record.advice),
        telemetry=list(_telemetry(groups)),
        nodes=wording.like_nodes(record.nodes),
    )


def _claims(subject: Subject) -> list[_Claim]:
    """Generated, checked, built, ran and fast enough."""
    build, absent = subject.build, _Claim("none", "not here")
    ran = _state([run.status for run in subject.runs])
    return [
        _Claim("passed", "yes") if build and build.generated else absent,
        _Claim(build.check, build.check) if build and build.check != "skipped" else _Claim("none", "not checked"),
        _Claim(build.status, subject.built) if build else absent,
        _Claim(ran, subject.ran + (f": {'; '.join(subject.skips)}" if subject.skips and not subject.launched else "")),
        _Claim(_state([each.status for each in subject.speed]), subject.fast),
    ]


def _state(statuses: Sequence[Status]) -> str:
    return worst(statuses) if statuses else "none"


def _failures(groups: Sequence[Subject]) -> dict[tuple[str, str], list[tuple[str, wording.Failure]]]:
    """By cause and remedy, which a whole matrix often shares."""
    found: dict[tuple[str, str], list[tuple[str, wording.Failure]]] = {}
    for title, failure in (each for subject in groups for each in subject.failures()):
        first = [(each.cause, each.remedy) for each in failure.findings[:1]] or [("failed", "")]
        found.setdefault(first[0], []).append((title, failure))
    return found


def _by_figure(advice: Iterable[Advice]) -> list[list[Advice]]:
    groups: dict[object, list[Advice]] = {}
    for each in advice:
        benchmark = each.kind == "reference" and each.key.benchmark
        groups.setdefault((each.system, benchmark, each.busbw, each.size), []).append(each)
    return list(groups.values())


def _values(chart: Chart) -> list[tuple[int, list[str]]]:
    """A row for each size, and a column for each named line."""
    columns = [{int(size): point for size, point in line.points} for line in chart.named]

    def cell(point: Point | None) -> str:
        return "" if point is None else figure(point.mean) + f" ± {100 * point.spread:.1f}%" * (point.repeats > 1)

    return [(size, [cell(column.get(size)) for column in columns]) for size in sorted({*chain(*columns)})]


def _telemetry(groups: Sequence[Subject]) -> Iterator[tuple[str, str, int, dict[str, float], str]]:
    """For each install and GPU: the highest of each reading over its runs, and the sum of its errors."""
    for subject in groups:
        by_gpu: dict[tuple[str, int], list[Telemetry]] = {}
        for each in (each for run in subject.runs for each in run.telemetry):
            by_gpu.setdefault((each.node, each.gpu), []).append(each)
        for (node, gpu), own in sorted(by_gpu.items()):
            readings: dict[str, list[float]] = {}
            for name, value in (pair for each in own for pair in each.metrics.items()):
                readings.setdefault(name, []).extend([] if value is None else [value])
            metrics = {name: sum(each) if name in _SUMMED else max(each) for name, each in readings.items() if each}
            yield (
                subject.name,
                node,
                gpu,
                metrics,
                ", ".join(dict.fromkeys(why for each in own for why in each.throttles)),
            )
