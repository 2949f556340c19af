"""The JUnit report: a suite for each cell or install, and a case for its build, each run and each speed check."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from benchenv.record.model import Build, Record, Run, Speed
from benchenv.record.verdict import verdict
from benchenv.report import wording
from benchenv.report.installs import InstallResults, results_by_install
from benchenv.report.wording import one_line


def render_junit(record: Record) -> str:
    root = Element("testsuites", name="benchenv")
    for results in results_by_install(record):
        suite = SubElement(root, "testsuite", name=one_line(results.name))
        SubElement(SubElement(suite, "properties"), "property", name="result", value=one_line(results.outcome))
        suite.extend(list(_cases(results)))
    result = verdict(record)
    overall = [_case(note, "benchenv", note) for note in record.notes]
    if result.word == "INCOMPLETE":
        # CI services show skipped cases as green, and this result must not look green.
        case = _case("everything asked for was done", "benchenv")
        SubElement(case, "error", message=one_line(result.reason), type="incomplete")
        overall.append(case)
    if overall:
        SubElement(root, "testsuite", name="benchenv").extend(overall)
    for group in (root, *root):
        _count(group)
    ElementTree.indent(root, "\t")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _cases(results: InstallResults) -> Iterator[Element]:
    build = results.build
    if build and build.check != "skipped":
        yield _case("check", results.name, wording.check_failure(build) if build.check == "failed" else None)
    entries: list[Build | Run] = [*([build] if build else []), *results.runs]
    yield from (_entry_case(entry, results.name) for entry in entries)
    yield from _speed_cases(results.speed, results.name)


def _entry_case(entry: Build | Run, group: str) -> Element:
    name = wording.run_label(entry) if isinstance(entry, Run) else "build (reused)" if entry.reused else "build"
    outcome = (
        wording.failure_of(entry) if entry.status == "failed" else entry.reason if entry.status == "skipped" else None
    )
    output = []
    if isinstance(entry, Run) and entry.argv:
        output = [shlex.join(entry.argv), *(f"{check.name}: {check.state}: {check.detail}" for check in entry.checks)]
        output += [f"warning: {note}" for note in wording.warnings([entry])]
    return _case(name, group, outcome, entry.seconds or 0, output)


def _speed_cases(checks: Sequence[Speed], group: str) -> Iterator[Element]:
    """A test case for each speed check. Repeated names are numbered, because CI services keep one case per name."""
    seen: Counter[str] = Counter()
    for each in checks:
        name = f"speed: {wording.speed_title(each)}"
        seen[name] += 1
        outcome = (
            wording.speed_failure(each)
            if each.status == "failed"
            else each.detail
            if each.status == "skipped"
            else None
        )
        yield _case(name + (f" #{seen[name]}" if seen[name] > 1 else ""), group, outcome, output=[each.detail])


def _case(
    name: str, group: str, outcome: wording.Failure | str | None = None, seconds: float = 0, output: Sequence[str] = ()
) -> Element:
    """Make a test case. `outcome` is a Failure, the reason for a skip, or None for a pass."""
    case = Element("testcase", name=one_line(name), classname=one_line(group), time=f"{seconds:.3f}")
    if isinstance(outcome, str):
        SubElement(case, "skipped", message=one_line(outcome))
    elif outcome:
        message, kind = next(((each.evidence, each.cause) for each in outcome.findings), ("failed", "failed"))
        lines = (one_line(f"{label}: {text}") for label, text in wording.failure_lines(outcome))
        SubElement(case, "failure", message=one_line(message), type=one_line(kind)).text = "\n".join(lines)
    if output:
        SubElement(case, "system-out").text = "\n".join(map(one_line, output))
    return case


def _count(group: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        group.set(attribute, str(sum(1 for _ in group.iter(tag))))
    group.set("time", f"{sum(float(case.attrib['time']) for case in group.iter('testcase')):.3f}")
