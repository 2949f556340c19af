"""End processes and their descendants. `process.py` finds them."""

import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil


def terminate(pids: Iterable[int], find_more: Callable[[], Iterable[int]], grace_seconds: float) -> None:
    """Send SIGTERM, then SIGKILL, also to those that `find_more` finds by then. A second Ctrl-C does not stop this."""
    members = _with_descendants(pids)
    for signum in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        for member in members:
            with suppress(psutil.Error):
                member.send_signal(signum)
        deadline = time.monotonic() + grace_seconds
        with suppress(KeyboardInterrupt):
            while any(map(_is_alive, members)) and time.monotonic() < deadline:
                time.sleep(0.01)
        members = set(filter(_is_alive, members)) | _with_descendants(find_more())
        if not members:
            return


def _with_descendants(pids: Iterable[int]) -> set[psutil.Process]:
    """The live processes among `pids` and their descendants."""
    found = set()
    for pid in pids:
        with suppress(OSError, psutil.Error):
            process = psutil.Process(pid)
            found.update([process, *process.children(recursive=True)])
    return set(filter(_is_alive, found))


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
