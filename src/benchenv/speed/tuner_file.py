"""The config file of NCCL's example tuner plugin, in the format that its plugin.c reads.

The plugin reads an unknown name as allreduce, ring or simple, so only names that it knows are written.
"""

from collections.abc import Iterator, Mapping, Sequence

from benchenv.base.errors import InputError
from benchenv.base.quantities import percent
from benchenv.base.shell import comment
from benchenv.record.model import Key
from benchenv.record.series import key_text
from benchenv.speed.tune import Choice, Tuned

FIRST_LINE = "# Written by `benchenv tune`, for NCCL's example tuner plugin.\n"

_COLLECTIVES = ("allreduce", "allgather", "reducescatter", "broadcast", "reduce")
# The plugin's name for each algorithm, by its name in NCCL_ALGO.
_ALGORITHMS = {
    name.replace("_", ""): name
    for name in ("tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat")
}
_PROTOCOLS = ("ll", "ll128", "simple")
_CHANNELS = ("NCCL_MIN_NCHANNELS", "NCCL_MAX_NCHANNELS")
# The plugin reads 255 bytes at a time, and would take the rest of a longer comment for a rule.
_LONGEST_COMMENT = 200


def collective_of(key: Key) -> str | None:
    name = (key.benchmark or "").removesuffix("_perf").replace("_", "")
    return name if name in _COLLECTIVES else None


def can_express(key: Key, setting: Mapping[str, str]) -> bool:
    """Whether a setting can be written as a rule for this benchmark.

    Only allreduce has a tree algorithm. Asked for a tree, some NCCL versions silently run the others as a ring.
    """
    fields = _rule_fields(setting)
    return fields is not None and ("tree" not in fields[0] or collective_of(key) == "allreduce")


def _rule_fields(setting: Mapping[str, str]) -> tuple[str, str, int] | None:
    """The algorithm, protocol and channels, or None for a setting that a rule cannot express."""
    algorithm = _ALGORITHMS.get(setting.get("NCCL_ALGO", "").strip().lower())
    protocol = setting.get("NCCL_PROTO", "").strip().lower()
    least, most = (setting.get(name) for name in _CHANNELS)
    fixed = least == most and (least is None or (least.isascii() and least.isdigit() and 0 < len(least) < 5))
    if (
        not algorithm
        or protocol not in _PROTOCOLS
        or not fixed
        or setting.keys() - {"NCCL_ALGO", "NCCL_PROTO", *_CHANNELS}
    ):
        return None
    return algorithm, protocol, int(least or -1)


def tuner_text(tuned: Sequence[Tuned]) -> str:
    lines = [
        "# NVIDIA's plugin.c starts from `*nChannels = 1`. Build it with 0 there, so that NCCL keeps its own number.",
        "# collective,min_bytes,max_bytes,algorithm,protocol,channels,nodes,ranks",
    ]
    seen: dict[object, Tuned] = {}
    for each in (each for each in tuned if collective_of(each.key)):
        other = seen.setdefault((collective_of(each.key), each.key.nodes, each.key.ranks), each)
        if other is not each:
            first, second = (f"{key_text(one.key)} of {one.install} {one.place}".strip() for one in (other, each))
            fix = "Choose one with --only, or sweep one datatype."
            raise InputError(f"the plugin cannot tell {first} from {second}", fix=fix)
        lines += ["", _comment(f"{key_text(each.key)}, {each.install}")]
        lines += [line for choice in each.choices for line in _rule(each.key, choice)]
    return FIRST_LINE + "".join(f"{line}\n" for line in lines)


def _rule(key: Key, choice: Choice) -> Iterator[str]:
    """The comment and rule for a choice. The rule ends just below the next measured size, or at the largest one."""
    if (fields := _rule_fields(choice.setting)) and choice.first is not None:
        yield _comment(
            f"{' to '.join(dict.fromkeys(percent(gain - 1) for gain in choice.gains))} faster than the default"
        )
        last = choice.following - 1 if choice.following else choice.last
        yield ",".join(map(str, [collective_of(key), choice.first, last, *fields, key.nodes or -1, key.ranks or -1]))


def _comment(text: str) -> str:
    return "# " + comment(text).encode()[:_LONGEST_COMMENT].decode(errors="ignore")
