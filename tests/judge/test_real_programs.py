"""Every capture of a real program passes, and fails once it is harmed."""

import json
import re

import pytest
from support import shared
from support.logs import judge
from support.programs import INSTALLS, OSU_INSTALLS, captures

from benchenv import diagnose, parse_log
from benchenv.judge import judge_run

# Programs whose output has the same layout, wording and kind of value, so that nothing can tell one from the other.
TWINS = [
    {"osu_bw_fan_in", "osu_bw_fan_out"},
    {"osu_xccl_bw", "osu_xccl_bibw"},  # from 7.4, which prints no title
    {"gather_perf", "scatter_perf"},  # where the output has no name: nccl-tests 2.13.6 and rccl-tests
]
ROW = re.compile(r"(?m)^(?: *\d+[ .].*\d\.\d\d.*| +\d+\.\d\d|nprocs: .*)\n")
DECIMAL = re.compile(r"(?<![\w.=])\d+\.\d+(?![\w.])")

installs = pytest.mark.parametrize("install", INSTALLS)


def healthy(install):
    return [each for each in captures(install) if "64G" not in each.args]


def errors(findings):
    return [each.cause for each in findings if each.severity == "error"]


def passing(capture, texts):
    spec = capture.spec()
    assert capture.output not in texts
    return [f"{capture}\n{text}" for text in texts if judge(spec, text).status != "failed"]


def replaced(text, span, new):
    return text[: span[0]] + new + text[span[1] :]


def test_every_install_is_tested():
    assert sorted(INSTALLS) == sorted(path.stem for path in shared("programs").glob("*.json"))


@installs
def test_each_is_read_with_its_rows_and_its_name(install):
    for each in captures(install):
        (table,) = parse_log(each.output).tables
        assert (len(table.rows), table.complete) == (each.rows, True), each
        assert table.benchmark in (each.benchmark, None), each
        assert errors(diagnose(parse_log(each.output), each.args)) == [], each


@installs
@pytest.mark.parametrize("known_version", [True, False])
def test_each_passes_as_a_run(install, known_version):
    for each in captures(install):
        judgement = judge(each.spec(known_version), each.output)
        assert errors(judgement.findings) == (["sweep-cut-by-memory"] if "64G" in each.args else []), each
        assert (judgement.status == "passed") == ("64G" not in each.args), each


@installs
@pytest.mark.slow
def test_each_fails_without_any_one_row(install):
    for each in healthy(install):
        if each.is_json:
            whole = json.loads(each.output)
            texts = [json.dumps(whole | {"results": whole["results"][at::2]}) for at in (0, 1)]
        else:
            texts = [replaced(each.output, row.span(), "") for row in ROW.finditer(each.output)]
        assert len(texts) >= each.rows, each
        assert passing(each, texts) == []


@installs
@pytest.mark.parametrize("value", ["-nan", "inf", "-5.00"])
@pytest.mark.slow
def test_each_fails_with_any_value_of_its_last_row_spoiled(install, value):
    for each in (each for each in healthy(install) if each.benchmark not in ("osu_hello", "osu_init")):
        if each.is_json:
            spans = [found.span(1) for found in re.finditer(r'"(?:time|alg_bw|bus_bw)": ?([\d.]+)', each.output)]
        else:
            row = list(ROW.finditer(each.output))[-1]
            spans = [found.span() for found in DECIMAL.finditer(each.output, *row.span())]
            spans += [found.span(1) for found in re.finditer(r"Avg bus bandwidth +: (\S+)", each.output)]
        assert spans, each
        assert passing(each, [replaced(each.output, span, value) for span in spans]) == []


@installs
@pytest.mark.slow
def test_each_fails_with_its_validation_spoiled(install):
    harms = {
        r"(?m)\b(Pass)$": ["Fail", ""],
        r"(?m)\d +(passed)$": ["failed", "skipped"],
        r"(PASSED: All 1)": ["FAILED: 1 of the 1"],
        r"(?<=\.\d\d) +(0)(?= |$|#)": ["3", "2.28416e+06", "N/A", "nan"],
        r"values : (0 OK)": ["2 FAILED"],
        r'"nwrong": ?([\d.]+)': ["3"],
    }
    tried = 0
    for each in healthy(install):
        spans = {pattern: [found.span(1) for found in re.finditer(pattern, each.output)][-2:] for pattern in harms}
        texts = [replaced(each.output, span, new) for key in harms for span in spans[key] for new in harms[key]]
        assert texts or not each.spec().expected.validation, each
        assert passing(each, texts) == []
        tried += len(texts)
    assert tried > 100


@installs
@pytest.mark.slow
def test_each_fails_with_the_output_of_any_other_program(install):
    # The first capture of each program: those of one suite have the same sizes, so only the program differs.
    firsts = list({each.benchmark: each for each in reversed(healthy(install))}.values())
    logs = {each.benchmark: parse_log(each.output) for each in firsts}
    for each in firsts:
        spec = each.spec()
        others = [name for name in logs if name != each.benchmark and {each.benchmark, name} not in TWINS]
        assert [name for name in others if judge_run(spec, logs[name], 0, None).status != "failed"] == [], each


@pytest.mark.parametrize("install", OSU_INSTALLS)
@pytest.mark.parametrize("place", ["nowhere", "after the first row", "before the datatype"])
@pytest.mark.slow
def test_a_missing_or_moved_heading_loses_nothing(install, place):
    for each in captures(install):
        heading = re.search(r"(?m)^(# Size|# Avg Lat|#? +Overall\().*\n", each.output)
        # With no title, the heading is all that says what is measured.
        if not heading or "# OSU" not in each.output or "_fan_" in each.benchmark:
            continue
        text = replaced(each.output, heading.span(), "")
        if place == "after the first row":
            text = ROW.sub(lambda row, line=heading[0]: row[0] + line, text, count=1)
        elif place == "before the datatype":
            text = text.replace("# Datatype", heading[0] + "# Datatype")
        (table,), (whole,) = parse_log(text).tables, parse_log(each.output).tables
        assert (table.rows, table.units, table.datatype) == (whole.rows, whole.units, whole.datatype), each
        assert judge(each.spec(), text).status == "passed", each


@pytest.mark.parametrize("install", INSTALLS[len(OSU_INSTALLS) :])
def test_a_missing_heading_of_the_usual_columns_of_nccl_tests_loses_nothing(install):
    for each in (each for each in captures(install) if each.args[-2:] == ("-c", "1")):
        text = re.sub(r"(?m)^# +(out-of-place|size|\(B\)) .*\n", "", each.output)
        assert text != each.output
        assert parse_log(text).tables[0].rows == parse_log(each.output).tables[0].rows, each
        assert judge(each.spec(), text).status == "passed", each


@pytest.mark.parametrize("install", OSU_INSTALLS)
def test_the_default_options_are_those_that_the_real_programs_ran_with(install):
    def features(args):
        return "-c" in args, "-d" in args, tuple(word for word in args if word in "DH")

    ran = {}
    for each in captures(install):
        ran.setdefault(each.benchmark, (each, set()))[1].add(features(each.args))
    for each, seen in ran.values():
        assert features(each.spec(args=None, open_mpi=False).args) in seen, each
