"""Lines that fail a run whatever its exit status, or that its reader should know of."""

import re
from typing import NamedTuple

from benchenv.parse.lines import Line, finding_at
from benchenv.record.model import Finding, Severity


class _Sign(NamedTuple):
    cause: str
    pattern: re.Pattern[str]
    remedy: str
    severity: Severity = "error"


CRASH = "crash"

_SIGNS = [
    _Sign(
        "preload-ignored",
        re.compile(r"ld\.so: object .* cannot be preloaded.*ignored"),
        "The run went without this library. Correct LD_PRELOAD if it matters.",
        "warning",
    ),
    _Sign(
        "transport-unavailable",
        re.compile(r"UCX +WARN .* not available"),
        "The run used another device or transport than the one that was set. Correct the UCX variables.",
        "warning",
    ),
    _Sign(
        "library-warning", re.compile(r"\b(UCX|UCC|NCCL) +WARN\b"), "Check whether this affects the result.", "warning"
    ),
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
            r"|An error occurred in P?MPI_|MPI_ERRORS_ARE_FATAL|core dumped|double free or corruption|terminate called"
        ),
        "A rank crashed or was killed. The lines around this one in the log usually say why.",
    ),
    _Sign(
        "error-message",
        re.compile(
            r"^(ERROR|Error)\b|\bUC[XC] +(ERROR|FATAL)\b|"
            r"^\[\S+\] Error: |Test (CUDA|HIP|NCCL|RCCL) failure|Invalid (option|[a-z ]+ argument) \["
        ),
        "Fix what the message names, then rerun.",
    ),
]


def find_trouble(line: Line) -> Finding | None:
    sign = next((sign for sign in _SIGNS if sign.pattern.search(line.text)), None)
    return finding_at(line, sign.cause, sign.remedy, sign.severity) if sign else None
