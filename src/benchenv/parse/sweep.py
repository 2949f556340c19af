"""The sizes that nccl-tests and rccl-tests announce before their table."""

from collections.abc import Mapping, Sequence


def announced_sizes(settings: Mapping[str, int]) -> Sequence[int]:
    """The message sizes that a table's header announces. Empty if it announces none."""
    low, high = settings.get("min_bytes", 0), settings.get("reduced_max_bytes", settings.get("max_bytes", -1))
    factor, step = settings.get("step_factor", 0), settings.get("step_bytes", 0)
    if factor < 2:
        return range(low, high + 1, step) if step else ()
    sizes = []
    while 0 < low <= high:
        sizes.append(low)
        low *= factor
    return sizes
