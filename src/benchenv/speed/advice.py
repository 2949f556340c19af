"""Find the published figures for the hardware of each result. They never change a verdict."""

import re
from collections.abc import Iterable, Iterator, Sequence

from benchenv.base.quantities import Sizes, read_sizes
from benchenv.catalog.published_figures import System
from benchenv.record.model import Advice
from benchenv.record.series import Series

# A figure for "large sizes" is compared only with a result of at least this many bytes.
_LARGE = 2**30


def advise(series: Iterable[Series], systems: Sequence[System]) -> Iterator[Advice]:
    for each in (each for each in series if "busbw" in each.curves and not each.setting):
        yield from (advice for system in systems if _is_of(each, system) for advice in _advice(each, system))


def _is_of(series: Series, system: System) -> bool:
    key, name = series.key, (series.key.gpu or "").upper()
    words = set(re.split(r"[\s-]+", name))
    named = (
        "," not in name
        and not words & {word.upper() for word in system.unless}
        and any(set(each.upper().split()) <= words for each in system.gpus)
    )
    shaped = key.nodes == system.nodes and key.ranks == system.nodes * system.gpus_per_node
    # A log without NCCL's debug output does not name its network. The advice names the one that it is for.
    provider = series.facts.get("provider")
    other = system.provider and (provider not in (None, system.provider) or series.facts.get("network", "")[:2] == "IB")
    return named and shaped and not other


def _advice(series: Series, system: System) -> Iterator[Advice]:
    key = series.key
    points = {point.size: point for point in series.curves["busbw"].points if point.size}
    if limit := system.link_limit:
        yield Advice(series.install, key, "link limit", limit.busbw, None, system.name, limit.note, limit.source)
    for each in (each for each in system.references if each.benchmark == key.benchmark):
        wanted = read_sizes(each.size) if each.size else None
        sizes = series.among(wanted or Sizes(_LARGE), points)
        measured = points[max(size or 0 for size in sizes)].mean if sizes else None
        size = wanted.low if wanted else None
        yield Advice(series.install, key, "reference", each.busbw, size, system.name, each.note, each.source, measured)
