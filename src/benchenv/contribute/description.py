"""The title and description of a pull request, in upstream's form."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from benchenv.recipes.easyconfig import version_suffix
from benchenv.recipes.model import Recipe


def pr_title(recipes: Sequence[Recipe]) -> str:
    """The title that `eb --new-pr` would make: `{perf}[gompi/2025b] OSU-Micro-Benchmarks v7.5.1 w/ CUDA 12.9.1`."""
    cells = [recipe.cell for recipe in recipes]
    classes = _commonest(cell.suite.moduleclass for cell in cells)
    toolchains = _commonest(cell.toolchain.label for cell in cells)
    names = list(dict.fromkeys(f"{cell.suite.easybuild_name} v{cell.version}" for cell in cells))
    suffixes = sorted({version_suffix(cell).strip("-").replace("-", " ") for cell in cells} - {""})
    return f"{{{classes}}}[{toolchains}] {_first(names, 3)}" + (f" w/ {_first(suffixes, 2)}" if suffixes else "")


def pr_description(recipes: Sequence[Recipe], nearest: Mapping[str, str], results: Mapping[str, str]) -> str:
    """The pull request's text. `nearest` and `results` are by cell name; a cell with no result is called untested."""
    blocks = []
    for recipe in recipes:
        cell = recipe.cell
        release = cell.suite.releases[cell.version]
        facts = [f"Nearest existing easyconfig: `{nearest[cell.name]}`"] if cell.name in nearest else []
        facts += [f"Source: upstream's commit {release.commit}, as it has no tags"] if release.commit else []
        facts += [f"Checksum {release.checksum}: {release.source}", *(f"Note: {note}" for note in cell.notes)]
        facts.append(f"Testing: {results.get(cell.name, 'not built or run yet')}")
        blocks.append("\n".join([f"Adds `{recipe.path.name}`", *(f"- {fact}" for fact in facts)]))
    return "\n\n".join([*blocks, "Generated with benchenv."])


def _commonest(values: Iterable[str]) -> str:
    counts = Counter(values)
    return ",".join(sorted(value for value, number in counts.items() if number == max(counts.values())))


def _first(values: Sequence[str], most: int) -> str:
    return ", ".join([*values[:most], *(["..."] if len(values) > most else [])])
