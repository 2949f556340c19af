"""Parse what node.sh reports about a node and its GPUs."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import NamedTuple

from msgspec import Struct

from benchenv.base.groups import grouped
from benchenv.record.model import Gpu, Node
from benchenv.record.privacy import publishable

#: What is read from each GPU, and its error counters, in the order of nvidia-smi's columns.
READINGS = ("gpu_utilisation", "gpu_memory", "gpu_power", "gpu_temperature", "gpu_clock", "gpu_memory_clock")
ECC_COUNTERS = ("ecc_corrected", "ecc_uncorrected")
# The bits of nvidia-smi's throttle reasons. An idle GPU, and clocks that the site has set, do not count.
_NVIDIA_THROTTLES = {0x4: "power cap", 0x8: "hardware slowdown", 0x20: "heat", 0x40: "overheating", 0x80: "power brake"}
# The columns of amd-smi and of rocm-smi, the preferred one first, each with the factor to our unit.
_AMD: dict[str, dict[str, float]] = {
    "gpu_utilisation": {"gfx_activity": 1, "gfx_usage": 1, "gpu use (%)": 1},
    "gpu_memory": {"used_vram": 1, "vram total used memory (b)": 2**-20},
    "gpu_power": {
        "socket_power": 1,
        "average_socket_power": 1,
        "current socket graphics package power (w)": 1,
        "average graphics package power (w)": 1,
    },
    "gpu_temperature": {
        "hotspot": 1,
        "temperature (sensor junction) (c)": 1,
        "edge": 1,
        "temperature (sensor edge) (c)": 1,
    },
    "gpu_clock": {"gfx_0_clk": 1, "sclk clock speed:": 1},
    "gpu_memory_clock": {"mem_0_clk": 1, "mclk clock speed:": 1},
    "ecc_corrected": {"total_correctable_count": 1, "total_correctable": 1},
    "ecc_uncorrected": {"total_uncorrectable_count": 1, "total_uncorrectable": 1},
}


class Process(NamedTuple):
    gpu: int
    pid: str
    name: str


class Sample(Struct):
    started: float
    ended: float = 0.0
    #: The metrics of each GPU, by its index. A metric that the tool does not report is absent.
    values: dict[int, dict[str, float]] = {}
    #: The throttle reasons, for each GPU whose tool says whether it is throttled.
    throttles: dict[int, list[str]] = {}
    processes: list[Process] = []


class NodeReport(Struct, frozen=True):
    node: Node
    samples: tuple[Sample, ...]


def parse_nodes(text: str) -> list[NodeReport]:
    """Parse node.sh's output into one report per node.

    Only the GPUs that the job may use are kept. A last line that was cut short is ignored.
    """
    lines = grouped(
        (name, (kind, value))
        for name, kind, value in (line.split("\t", 2) for line in text.split("\n")[:-1] if line.count("\t") >= 2)
    )
    return [_report(name, own) for name, own in lines.items()]


def _report(name: str, lines: list[tuple[str, str]]) -> NodeReport:
    starts = [index for index, (kind, _) in enumerate(lines) if kind == "sample"]
    head, *parts = (grouped(lines[a:b]) for a, b in zip([0, *starts], [*starts, len(lines)], strict=True))
    facts = {kind: values[0].strip() for kind, values in head.items()}
    gpus: list[Gpu] = []
    # The GPUs of the job: NVIDIA's by UUID, and AMD's by index.
    uuids: dict[str, int] = {}
    for row in _rows(head.get("nvidia-gpu", ())):
        if len(row) >= 4 and (index := _index(row[0])) is not None and _visible(facts.get("cuda-visible"), *row[:2]):
            uuids[row[1]] = index
            gpus.append(Gpu("cuda", row[2], row[-1] if re.fullmatch(r"\d+\.\d", row[-1]) else None, row[3]))
    for index, cells in _amd_rows(head.get("amd-gpu", ()), facts.get("rocm-visible")):
        target = re.match(r"gfx[0-9a-f]{3,4}$", cells.get("target_graphics_version") or cells.get("gfx version") or "")
        model = cells.get("market_name") or cells.get("card series") or f"AMD GPU {index}"
        gpus.append(Gpu("rocm", model, target[0] if target else None, facts.get("amd-driver")))
    node = Node(
        name,
        facts.get("hostname", ""),
        facts.get("os", ""),
        facts.get("kernel", ""),
        facts.get("machine", ""),
        facts.get("cpu", ""),
        _index(facts.get("cpus", "")),
        tuple(gpus),
        tuple(" ".join(each.split()) for each in head.get("nic", ())),
        publishable(dict(re.findall(r"(?m)^(\w+)=(.*?)\s*$", "\n".join(head.get("nccl-conf", ()))))),
    )
    samples = (_sample(part, uuids, facts.get("rocm-visible")) for part in parts if "sampled" in part)
    # Drop empty samples only at the start. A later one means that the GPU stopped giving readings.
    return NodeReport(node, tuple(dropwhile(lambda sample: not sample.values, samples)))


def _sample(lines: dict[str, list[str]], uuids: dict[str, int], rocm_visible: str | None) -> Sample:
    sample = Sample(_number(lines["sample"][0]) or 0, _number(lines["sampled"][0]) or 0)
    for row in _rows(lines.get("nvidia", ())):
        if len(row) >= 10 and row[1] in uuids:
            values = zip((*READINGS, *ECC_COUNTERS), map(_number, row[2:]), strict=False)
            sample.values[uuids[row[1]]] = {name: value for name, value in values if value is not None}
            if re.fullmatch(r"0x[0-9a-fA-F]+", row[-1]):
                sample.throttles[uuids[row[1]]] = [
                    why for bit, why in _NVIDIA_THROTTLES.items() if int(row[-1], 16) & bit
                ]
    rows = _rows(lines.get("nvidia-process", ()))
    sample.processes += [Process(uuids[row[0]], row[1], row[2]) for row in rows if len(row) >= 3 and row[0] in uuids]
    for index, cells in _amd_rows(lines.get("amd", ()), rocm_visible):
        for name, columns in _AMD.items():
            numbers = ((_number(cells.get(column, "")), factor) for column, factor in columns.items())
            for value in [value * factor for value, factor in numbers if value is not None][:1]:
                sample.values.setdefault(index, {})[name] = value
        if cells.get("throttle_status") in ("THROTTLED", "UNTHROTTLED"):
            sample.throttles[index] = ["throttled"] if cells["throttle_status"] == "THROTTLED" else []
    for index, cells in _amd_rows(lines.get("amd-process", ()), rocm_visible):
        # amd-smi lists a process under every GPU that it has opened, whether or not it uses it.
        if cells.get("pid", "").isdigit() and _number(cells.get("vram_mem", "1")):
            sample.processes.append(Process(index, cells["pid"], cells.get("name", "")))
    return sample


def _rows(lines: Iterable[str]) -> Iterator[list[str]]:
    for line in lines:
        try:
            yield [cell.strip() for cell in next(csv.reader([line.strip()], skipinitialspace=True), [])]
        except csv.Error:
            continue


def _amd_rows(lines: Iterable[str], visible: str | None) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the index and cells of each visible GPU in the CSV of amd-smi or rocm-smi.

    Columns are found by their headings, which differ between releases. Warnings can come before the headings.
    """
    names: list[str] = []
    for row in _rows(lines):
        if {"gpu", "device"} & set(row[:2]):
            names = [name.lower() for name in row]
        elif names and len(row) == len(names):
            cells = dict(zip(names, row, strict=True))
            index = _index((cells.get("gpu") or cells.get("device") or "").removeprefix("card"))
            if index is not None and _visible(visible, str(index)):
                yield index, cells


def _visible(setting: str | None, index: str, uuid: str = "") -> bool:
    entries = [entry.strip() for entry in (setting or "").split(",")]
    # A MIG slice, or an AMD GPU that is named by its UUID, cannot be matched to an index. Then keep every GPU.
    unmatched = any(entry.startswith("MIG-" if uuid else "GPU-") for entry in entries)
    return setting is None or unmatched or index in entries or any(each and uuid.startswith(each) for each in entries)


def _index(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None


def _number(text: str) -> float | None:
    """Read a number such as `45.0`, `80%` or `(1700Mhz)`. `N/A`, `[N/A]` and `[Not Supported]` give None."""
    found = re.fullmatch(r"\(?([0-9]{1,20}(?:\.[0-9]+)?) ?[A-Za-z%]*\)?", text.strip())
    return float(found[1]) if found else None
