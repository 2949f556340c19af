"""Map OSU's titles to benchmark names, and its column headings to metrics."""

import re

from benchenv.catalog.loader import shipped_suite
from benchenv.catalog.programs import Family
from benchenv.record.model import Buffers

SUITE = "osu-micro-benchmarks"

_TITLES = {
    "latency": "latency",
    "bandwidth": "bw",
    "bidirectionalbandwidth": "bibw",
    "multiplebandwidthmessagerate": "mbw_mr",
    "multilatency": "multi_lat",
    "multithreadedlatency": "latency_mt",
    "multiprocesslatency": "latency_mp",
    "partitionedlatency": "partitioned_latency",
    "helloworld": "hello",
    "init": "init",
    "putlatency": "put_latency",
    "putbandwidth": "put_bw",
    "putbidirectionalbandwidth": "put_bibw",
    "getlatency": "get_latency",
    "getbandwidth": "get_bw",
    "accumulatelatency": "acc_latency",
    "getaccumulatelatency": "get_acc_latency",
    "compareandswaplatency": "cas_latency",
    "fetchandoplatency": "fop_latency",
}
_TITLE = re.compile(r"OSU (MPI|[NR]CCL|One Sided MPI)(.*) Test")
_COLLECTIVE = re.compile(
    r"(nonblocking)?(neighbor(?:hood)?)?((?:all)?gatherv?|(?:all)?reduce|alltoall[vw]?|barrier|broadcast|scatterv?"
    r"|reducescatter(?:block)?)(?:personalizedexchange)?latency"
)
_SPELLINGS = {"broadcast": "bcast", "reducescatter": "reduce_scatter", "reducescatterblock": "reduce_scatter_block"}

# Each entry is (pattern, metric, unit). Headings are matched, not split, because they hold blanks and may be only one
# blank apart.
_COLUMNS = [
    (re.compile(pattern.replace(" ", r"\s*") + r"(?:\s+|$)"), metric, unit)
    for pattern, metric, unit in [
        (r"Size(?: \((?:B|[Bb]ytes)\))?", "size", ""),
        (r"Validation", "validation", ""),
        (r"(?:Avg )?Latency \(us\)", "latency", "us"),
        (r"Min Latency \(us\)", "min_latency", "us"),
        (r"Max Latency \(us\)", "max_latency", "us"),
        (r"Iterations", "iterations", ""),
        (r"(?:(?:Bi-)?Bandwidth \(MB/s\)|MB/s(?:ec)?)", "bandwidth", "MB/s"),
        (r"Messages/s(?:ec)?", "message_rate", "1/s"),
        (r"Overall \(us\)", "overall", "us"),
        (r"Compute \(us\)", "compute", "us"),
        (r"Coll\. Init \(us\)", "init", "us"),
        (r"MPI_Test \(us\)", "mpi_test", "us"),
        (r"MPI_Wait \(us\)", "mpi_wait", "us"),
        (r"Pure Comm\. \(us\)", "communication", "us"),
        (r"Min Comm\. \(us\)", "min_communication", "us"),
        (r"Max Comm\. \(us\)", "max_communication", "us"),
        (r"Overlap \(%\)", "overlap", "%"),
        (r"P(\d\d?) Tail Lat \(us\)", r"p\1_latency", "us"),
        (r"P(\d\d?) Tail BW \(MB/s\)", r"p\1_bandwidth", "MB/s"),
        (r"Transmit Size", "transmit_size", "B"),
    ]
]
_OTHER_COLUMN = re.compile(r"([A-Za-z][\w.-]*(?: [\w.-]+)*) ?(?:\(([^()\s]{1,12})\)\s*|\s{2,}|$)", re.ASCII)


def benchmark_of(title: str, version: str) -> str | None:
    """The benchmark that prints this title. `OsuReader` corrects the few programs that print another's title."""
    if not (parts := _TITLE.fullmatch(title)):
        return None
    words = re.sub("[^a-z]", "", re.sub("-(CUDA|ROCM|OPENACC|SYCL|MANAGED)", "", parts[2]).lower())
    suffix = "_persistent" if "persistent" in words else ""
    words = words.replace("persistent", "")
    if collective := _COLLECTIVE.fullmatch(words):
        name = ("i" if collective[1] else "") + ("neighbor_" if collective[2] else "")
        name += _SPELLINGS.get(collective[3], collective[3])
    elif words in _TITLES:
        name = _TITLES[words]
    else:
        return None
    family = "" if "MPI" in parts[1] else "nccl_" if re.match(r"[56]\.|7\.[012]\b", version) else "xccl_"
    return f"osu_{family}{name}{suffix}"


def family_of(benchmark: str | None, version: str) -> Family:
    """The catalog's family of an OSU benchmark, or a blank one if it is unknown. An empty version means the default."""
    suite = shipped_suite(SUITE)
    known = suite.benchmark(benchmark or "", version or suite.default_version)
    return known.family if known else Family(names=())


def buffers_of(title: str, family: Family) -> Buffers:
    if "-CUDA" in title:
        return "cuda"
    if "-ROCM" in title:
        return "rocm"
    if re.search(r"-(OPENACC|SYCL|MANAGED)", title):
        return "device"
    return "host" if family.shows_buffers else "unknown"


def heading_for(title: str, values: int) -> str:
    """The heading that OSU prints under this title for a table with `values` columns of measurements."""
    if "Message Rate" in title:
        first, layouts = "MB/s", ["Messages/s"]
    elif "Bandwidth" in title:
        first, layouts = "Bandwidth (MB/s)", []
    elif "non-blocking" in title.lower() or "Partitioned" in title:
        calls, rest = "Compute(us)|Coll. Init(us)|MPI_Test(us)|MPI_Wait(us)|Pure Comm.(us)", "Overlap(%)"
        first = "Overall(us)"
        layouts = [
            f"Compute(us)|Pure Comm.(us)|{rest}",
            f"{calls}|{rest}",
            f"{calls}|Min Comm.(us)|Max Comm.(us)|{rest}",
        ]
    else:
        first, layouts = "Avg Latency(us)", ["Min Latency(us)|Max Latency(us)|Iterations"]
    known = (names for names in (each.split("|") for each in layouts) if len(names) == values - 1)
    return "  ".join([first, *next(known, [f"Column {number}" for number in range(2, values + 1)])])


def read_heading(text: str) -> dict[str, str]:
    """Map each column name in a heading to its unit. An unknown column is named after its heading text."""
    rest = text.lstrip("# \t")
    columns: dict[str, str] = {}
    while rest:
        known = next(((found, *entry[1:]) for entry in _COLUMNS if (found := entry[0].match(rest))), None)
        if known:
            found, name, unit = known[0], known[0].expand(known[1]), known[2]
        elif found := _OTHER_COLUMN.match(rest):
            name, unit = "_".join(re.findall(r"[a-z0-9]+", found[1].lower())), found[2] or ""
        else:
            raise ValueError(rest)
        # `-z50,50` is allowed, and prints one heading twice.
        columns[f"{name}_{len(columns)}" if name in columns else name] = unit
        rest = rest[found.end() :]
    return columns
