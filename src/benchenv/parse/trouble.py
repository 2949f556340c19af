"""Lines that fail a run whatever its exit status."""

import re
from typing import NamedTuple

from benchenv.parse.lines import Line, error_at
from benchenv.record.model import Finding


class _Sign(NamedTuple):
    cause: str
    pattern: re.Pattern[str]
    remedy: str


CRASH = "crash"

_SIGNS = [
    _Sign(
        "wrong-results",
        re.compile(r"\bFAILED: |DATA VALIDATION ERROR|^# (Out of bounds|Wrong) values\s*: .*FAILED"),
        "The benchmark received wrong data. Try another MPI or transport to find the part at fault.",
    ),
    _Sign(
        "mpi-not-gpu-aware",
        re.compile(r"^ERROR: MPI crashed on a device buffer"),
        "Use an MPI built with CUDA or ROCm support, and load its GPU plugins (UCX-CUDA in EasyBuild).",
    ),
    _Sign(
        "shared-library-missing",
        re.compile(r"error while loading shared libraries"),
        "Load the module that has this library, or put its folder on LD_LIBRARY_PATH.",
    ),
    _Sign(
        "too-few-ranks",
        re.compile(r"This test requires (exactly|at least) two processes"),
        "Each process started alone. Launch with the mpiexec of the MPI that the binaries are linked to (--mpiexec).",
    ),
    _Sign(
        CRASH,
        re.compile(
            r"BAD TERMINATION|Process received signal|Segmentation fault|Caught signal \d|exited on signal \d"
            r"|MPI_ABORT was invoked|called MPI_Abort|Fatal error in P?MPI_|CANCELLED AT \d"
        ),
        "A rank crashed or was killed. The lines above this one in the log usually say why.",
    ),
    _Sign(
        "error-message",
        re.compile(
            r"^(ERROR|Error)\b|^\[\S+\] Error: |Test (CUDA|HIP|NCCL|RCCL) failure|Invalid (option|[a-z ]+ argument) \["
        ),
        "Fix what the message names, then rerun.",
    ),
]


def find_trouble(line: Line) -> Finding | None:
    return next((error_at(line, sign.cause, sign.remedy) for sign in _SIGNS if sign.pattern.search(line.text)), None)
