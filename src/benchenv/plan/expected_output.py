"""Read a benchmark's options, to know what its output must hold."""

import re
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from benchenv.base.errors import InputError
from benchenv.catalog.programs import Family
from benchenv.catalog.suites import Dialect
from benchenv.record.model import Buffers

MAX_SIZES = 10_000


class ExpectedOutput(Struct, frozen=True):
    """What a set of options asks a benchmark to do."""

    #: Empty unless the benchmark sweeps over sizes.
    sizes: tuple[int, ...] = ()
    validation: bool = False
    buffers: Buffers = "host"
    #: The datatypes that must each have a table.
    datatypes: tuple[str, ...] = ()
    #: The number of tables for each datatype.
    tables: int = 1
    #: Whether the sweep is made several times in one table, for several datatypes, operations or roots.
    several_sweeps: bool = False
    #: How many times all the sweeps are made.
    cycles: int = 1
    gpus_per_process: int = 1
    #: Sizes with fewer elements than this are left out.
    min_elements: int = 1


def expected_output(dialect: Dialect, family: Family, args: Sequence[str]) -> ExpectedOutput:
    if dialect == "nccl":
        return _nccl(args)
    sizes = _osu_sizes(_value(args, "m", "message-size", flags="fV"), family) if family.shape == "sweep" else ()
    if dialect == "canary":
        return ExpectedOutput(sizes, validation=True, buffers="device" if family.device == "always" else "host")
    return ExpectedOutput(
        sizes,
        validation=any(re.fullmatch(r"-[fV]*c(log:.*)?|--validation(=.*)?", arg) for arg in args),
        buffers=_osu_buffers(family, args),
        datatypes=("MPI_CHAR", "MPI_INT", "MPI_FLOAT") if (_value(args, "T", "type") or "").lower() == "all" else (),
        tables=2 if "-V" in args or "--vary-window" in args else 1,
        min_elements=_partitions(args, family),
    )


def _value(args: Sequence[str], short: str, long: str, flags: str = "") -> str | None:
    """The last value of an option, in any of getopt's spellings.

    `flags` are the short options that may come before it in the same word, as `f` does in `-fm`.
    """
    pattern = re.compile(rf"-{f'[{flags}]*' if flags else ''}{short}(.*)|--{long}(?:=(.*))?", re.DOTALL)
    found = None
    for arg, following in zip(args, [*args[1:], ""], strict=False):
        if match := pattern.fullmatch(arg):
            found = match[1] or match[2] or following
    return found


def _partitions(args: Sequence[str], family: Family) -> int:
    text = _value(args, "q", "partitions") or ""
    return (int(text) if re.fullmatch("[0-9]{1,9}", text) else family.partitions) if family.partitions else 1


def _osu_buffers(family: Family, args: Sequence[str]) -> Buffers:
    accelerator = (_value(args, "d", "accelerator") or "").lower()
    if list(args[-2:]) == ["H", "H"] and not family.gpu_per_rank:
        return "host"
    if accelerator == "cuda":
        return "cuda"
    if accelerator == "rocm":
        return "rocm"
    on_device = accelerator or family.gpu_per_rank or {"D", "M", "MD", "MH"} & set(args)
    return "device" if on_device else "host"


def _osu_sizes(text: str | None, family: Family) -> tuple[int, ...]:
    number = r"(\d{1,15}|\d{1,3}\^\d{1,2})?"
    match = re.fullmatch(rf"(?:{number}:)?{number}(?::(\d{{1,9}}))?", text or "", re.ASCII)
    if not match:
        raise _bad(f"cannot read the sizes {text!r}", "Write bytes as MIN:MAX, such as -m 1:1024; OSU ignores K and M.")
    low, high = (_power(part) for part in match.group(1, 2))
    factor = int(match[3] or 2)
    if factor < 2:
        raise _bad(f"the sizes {text!r} never end", "The third number is a factor and must be 2 or more.")
    return _sweep(low or 1, family.max_size if high is None else high, factor, 0)


def _power(text: str | None) -> int | None:
    if not text:
        return None
    base, _, exponent = text.partition("^")
    return int(int(base) ** int(exponent or 1))


def with_step_in_bytes(args: Sequence[str]) -> tuple[str, ...]:
    """Write `-i 1M` as `-i 1048576`: rccl-tests, and nccl-tests before 2.13.10, would step by one byte."""
    step = _value(args, "i", "stepbytes")
    if step is None or step.isdigit():
        return tuple(args)
    number = str(_nccl_number(args, "i", "stepbytes", 0))
    return tuple(
        word.removesuffix(step) + number
        if word in (f"-i{step}", f"--stepbytes={step}") or (word == step and before in ("-i", "--stepbytes"))
        else word
        for before, word in zip(["", *args], args, strict=False)
    )


def _nccl_number(args: Sequence[str], short: str, long: str, default: int) -> int:
    text = _value(args, short, long)
    if text is None:
        return default
    match = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?)([KMG]?)i?B?", text, re.IGNORECASE | re.ASCII)
    if not match:
        raise _bad(f"cannot read -{short} {text!r}", "Write a number, with K, M or G if you like.")
    return int(float(match[1]) * 1024 ** " KMG".index(match[2].upper() or " "))


def _nccl(args: Sequence[str]) -> ExpectedOutput:
    number = partial(_nccl_number, args)
    low, high = number("b", "minbytes", 32 * 2**20), number("e", "maxbytes", 32 * 2**20)
    sweeps = [_value(args, *option) for option in (("d", "datatype"), ("o", "op"), ("r", "root"))]
    # run_cycles is nccl-tests' option, and stress_cycles is rccl-tests'. With 0 cycles a run never ends.
    cycles = number("N", "run_cycles", 1) * number("s", "stress_cycles", 1)
    return ExpectedOutput(
        _sweep(low, high, number("f", "stepfactor", 1), number("i", "stepbytes", 2**20)),
        validation=number("c", "check", 1) > 0,
        buffers="host" if _value(args, "Y", "memory_type") == "host" else "device",
        several_sweeps="all" in sweeps or "-1" in sweeps or cycles == 0,
        cycles=max(1, cycles),
        gpus_per_process=max(1, number("t", "nthreads", 1) * number("g", "ngpus", 1)),
    )


def _sweep(low: int, high: int, factor: int, step: int) -> tuple[int, ...]:
    sizes = []
    while low <= high:
        sizes.append(low)
        low = low * factor if factor > 1 else low + step
        if len(sizes) > MAX_SIZES:
            raise _bad(f"the sweep has more than the limit of {MAX_SIZES} sizes", "Raise the step or the first size.")
    return tuple(sizes)


def _bad(cause: str, fix: str) -> InputError:
    return InputError(cause, place="--args (run.args)", fix=fix)
