"""The title and description of a pull request, in upstream's form."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from benchenv.base.errors import InputError
from benchenv.base.files import file_sha256
from benchenv.catalog.cell import Cell
from benchenv.check import EasyconfigFacts
from benchenv.contribute.changes import Change
from benchenv.record.model import Record
from benchenv.report.installs import InstallResults, results_by_install
from benchenv.report.wording import describe_gpus


def pr_title(easyconfigs: Sequence[EasyconfigFacts]) -> str:
    """The title that `eb --new-pr` would make: `{perf}[gompi/2025b] OSU-Micro-Benchmarks v7.5.1 w/ CUDA 12.9.1`."""
    classes = _commonest(each.moduleclass for each in easyconfigs)
    toolchains = _commonest(each.toolchain for each in easyconfigs)
    names = list(dict.fromkeys(f"{each.name} v{each.version}" for each in easyconfigs))
    suffixes = sorted({each.suffix.strip("-").replace("-", " ") for each in easyconfigs} - {""})
    return f"{{{classes}}}[{toolchains}] {_first(names, 3)}" + (f" w/ {_first(suffixes, 2)}" if suffixes else "")


def commit_message(changes: Sequence[Change]) -> str:
    changed, new = ([each.path.name for each in changes if bool(each.upstream) == exists] for exists in (True, False))
    return "; ".join(f"{verb} {_first(names, 3)}" for verb, names in (("update", changed), ("add", new)) if names)


def pr_description(changes: Sequence[Change], generated: Mapping[str, Cell], record: Record | None) -> str:
    """The pull request's text. `generated` has the cells of the files that benchenv wrote, by file name."""
    results = _results(changes, record) if record else {}
    blocks = []
    for change in changes:
        facts = [f"Nearest existing easyconfig: `{change.nearest.name}`"] if change.nearest else []
        if cell := generated.get(change.path.name):
            release = cell.suite.releases[cell.version]
            facts += [f"Source: upstream's commit {release.commit}, as it has no tags"] if release.commit else []
            facts += [f"Checksum {release.checksum}: {release.source}"]
            facts += [f"Note: {note}" for note in cell.notes if note not in cell.source_notes]
        if change.is_easyconfig:
            facts.append(f"Testing: {results.get(change, 'not built or run yet')}")
        heading = f"{'Changes' if change.upstream else 'Adds'} `{change.path.name}`"
        blocks.append("\n".join([heading, *(f"- {fact}" for fact in facts)]))
    return "\n\n".join([*blocks, "Generated with benchenv." if generated else "Prepared with benchenv."])


def _results(changes: Sequence[Change], record: Record) -> dict[Change, str]:
    """Describe each file's test result. A result counts only if the record has the checksum of this very text."""
    host = record.host
    machine = f"{host.os}, {host.cpu}, {describe_gpus(host) or 'no GPU'}"
    installs = results_by_install(record)
    outcomes = {each.build.recipe_sha256: each for each in installs if each.build}
    results = {
        change: f"{_outcome(found, installs)} ({machine})"
        for change in changes
        if (found := outcomes.get(file_sha256(change.path)))
    }
    if not results:
        files = " ".join(str(each.path) for each in changes if each.is_easyconfig)
        fix = f"Test them with the same --style, which is minimal for `pr`. Or run `benchenv test {files}`."
        raise InputError("the record holds none of these easyconfigs", place="--record", fix=fix)
    return results


def _outcome(found: InstallResults, installs: Sequence[InstallResults]) -> str:
    """How a file was built and run. For a dependency, that is the outcome of each benchmark on top of it."""
    built = found.built.replace("reused", "built")
    if not (found.build and found.build.dependency):
        return f"{built}, {found.ran}"
    on_top = [e for e in installs if e.build and not e.build.dependency and found.name in e.build.needs]
    return "; ".join([built, *(f"on top of it, {each.name}: {_outcome(each, ())}" for each in on_top)])


def _commonest(values: Iterable[str]) -> str:
    counts = Counter(values)
    return ",".join(sorted(value for value, number in counts.items() if number == max(counts.values())))


def _first(values: Sequence[str], most: int) -> str:
    return ", ".join([*values[:most], *(["..."] if len(values) > most else [])])
