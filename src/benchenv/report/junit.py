"""The JUnit report: a suite for each cell or install, and a case for its build, each run and each speed check."""

import io
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from benchenv.record.model import Build, Record, Run, Speed
from benchenv.record.verdict import verdict
from benchenv.report import wording
from benchenv.report.subjects import subjects


def render_junit(record: Record) -> str:
    xml = JUnitXml("benchenv")
    for subject in subjects(record):
        name = wording.one_line(subject.name)
        suite = TestSuite(name)
        suite.add_property("result", wording.one_line(subject.outcome))
        entries: list[Build | Run] = [*([subject.build] if subject.build else []), *subject.runs]
        if subject.build and subject.build.check != "skipped":
            case = TestCase("check", name)
            case.result = [_failure(wording.check_failure(subject.build))] if subject.build.check == "failed" else []
            suite.add_testcase(case)
        suite.add_testcases([_case(entry, name) for entry in entries])
        suite.add_testcases(list(_speed_cases(subject.speed, name)))
        xml.add_testsuite(suite)
    result = verdict(record)
    if result.word == "INCOMPLETE":
        # CI services show skipped cases as green, and this result must not look green.
        case = TestCase("everything asked for was done", "benchenv")
        case.result = [Error(result.reason, "incomplete")]
        suite = TestSuite("benchenv")
        suite.add_testcase(case)
        xml.add_testsuite(suite)
    xml.update_statistics()  # type: ignore[no-untyped-call]
    document = io.BytesIO()
    xml.write(document, pretty=True)
    return document.getvalue().decode()


def _failure(failure: wording.Failure) -> Failure:
    first = failure.findings[0] if failure.findings else None
    element = Failure(wording.one_line(first.evidence) if first else "failed", first.cause if first else "failed")
    element.text = "\n".join(wording.one_line(f"{label}: {text}") for label, text in wording.failure_lines(failure))
    return element


def _speed_cases(checks: Sequence[Speed], group: str) -> Iterator[TestCase]:
    """CI services keep one case of each name."""
    seen: Counter[str] = Counter()
    for each in checks:
        name = wording.one_line(f"speed: {wording.speed_title(each)}")
        seen[name] += 1
        case = TestCase(name + f" #{seen[name]}" * (seen[name] > 1), group, 0)
        if each.status == "failed":
            case.result = [_failure(wording.speed_failure(each))]
        elif each.status == "skipped":
            case.result = [Skipped(wording.one_line(each.detail))]
        case.system_out = wording.one_line(each.detail)
        yield case


def _case(entry: Build | Run, group: str) -> TestCase:
    name = wording.run_label(entry) if isinstance(entry, Run) else "build (reused)" if entry.reused else "build"
    case = TestCase(wording.one_line(name), group, entry.seconds or 0)
    if entry.status == "failed":
        case.result = [_failure(wording.failure_of(entry))]
    elif entry.status == "skipped":
        case.result = [Skipped(wording.one_line(entry.reason))]
    if isinstance(entry, Run) and entry.argv:
        output = [shlex.join(entry.argv), *(f"{check.name}: {check.state}: {check.detail}" for check in entry.checks)]
        output += [f"warning: {note}" for note in wording.warnings([entry])]
        case.system_out = "\n".join(map(wording.one_line, output))
    return case
