"""Settings without which an MPI refuses to start on this machine."""

import os
from functools import cache
from pathlib import Path


def launch_settings(processes: int) -> dict[str, str]:
    """Open MPI refuses root, and more ranks than cores. Other MPIs ignore these variables."""
    settings: dict[str, str] = {}
    if os.geteuid() == 0:
        settings |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    if processes > usable_cores():
        settings |= {
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        }
    return settings


@cache
def usable_cores() -> int:
    """Whole cores, not hardware threads, that this process may use."""
    cores = set()
    for cpu in os.sched_getaffinity(0):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.add(siblings.read_text() if os.access(siblings, os.R_OK) else str(cpu))
    return len(cores)
