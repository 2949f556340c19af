"""The one module that starts processes. Whatever it starts has ended by the time it returns."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

from msgspec import Struct

from benchenv.base.files import explained, make_dir

# Most commands leave no process behind, and then psutil is never imported.
if TYPE_CHECKING:
    import psutil

MAX_OUTPUT_BYTES = 256 * 2**20

# MPI launchers move ranks into sessions of their own, but pass the environment on. This variable finds them again.
_MARKER = "BENCHENV_PROCESS_TREE"
_GRACE_SECONDS = 2.0
_WATCH_SECONDS = 0.1

StopReason = Literal["time limit", "output limit"]


class Outcome(Struct, frozen=True):
    #: Negative for death by a signal; 126 or 127, as in a shell, if the program could not be started.
    exit_status: int
    seconds: float
    stopped_by: StopReason | None = None


class Captured(Struct, frozen=True):
    ok: bool
    stdout: str
    stderr: str


def run_logged(
    argv: Sequence[str], log: Path, *, env: Mapping[str, str], timeout: float | None, cwd: Path | None = None
) -> Outcome:
    """Run a command with its stdout and stderr in `log`."""
    make_dir(log.parent)
    with explained("write it", log), log.open("wb") as stream:
        return _supervise(argv, stream, stream, env, timeout, cwd)


def stop_writers(log: Path) -> None:
    """Kill the processes that still write to `log` because the caller of their `run_logged` was killed."""
    import psutil

    orphans, place = [], log.resolve()
    for each in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if Path(f"/proc/{each.pid}/fd/1").readlink() == place and _MARKER in each.environ():
                orphans += [each, *each.children(recursive=True)]
    for number in (signal.SIGTERM, signal.SIGKILL):
        for each in orphans:
            with suppress(psutil.Error):
                each.send_signal(number)
        _, orphans = psutil.wait_procs(orphans, timeout=3)


def capture(argv: Sequence[str], *, env: Mapping[str, str], timeout: float = 60) -> Captured:
    """Run a short query and return what it printed."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        outcome = _supervise(argv, stdout, stderr, env, timeout, None)
        stdout.seek(0)
        stderr.seek(0)
        errors = os.fsdecode(stderr.read())
        if outcome.stopped_by:
            errors += f"\n{argv[0]} was stopped at its {outcome.stopped_by}"
        return Captured(outcome.exit_status == 0 and not outcome.stopped_by, os.fsdecode(stdout.read()), errors)


def _supervise(
    argv: Sequence[str],
    stdout: IO[bytes],
    stderr: IO[bytes],
    env: Mapping[str, str],
    timeout: float | None,
    cwd: Path | None,
) -> Outcome:
    token = os.urandom(16).hex()
    started = time.monotonic()
    try:
        child = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env={**env, _MARKER: f"{env.get(_MARKER, '')}:{token}"},
            cwd=cwd,
            start_new_session=True,
        )
    except OSError as error:
        stderr.write(os.fsencode(f"ERROR: cannot start {argv[0]}: {error.strerror}\n"))
        return Outcome(127 if isinstance(error, FileNotFoundError) else 126, 0.0)

    ended = threading.Event()

    def wait() -> None:
        child.wait()
        ended.set()

    stopped_by: StopReason | None = None
    try:
        threading.Thread(target=wait, daemon=True).start()
        while not stopped_by and not ended.wait(_WATCH_SECONDS):
            if timeout is not None and time.monotonic() - started > timeout:
                stopped_by = "time limit"
            elif os.fstat(stdout.fileno()).st_size > MAX_OUTPUT_BYTES:
                stopped_by = "output limit"
        seconds = time.monotonic() - started
    finally:
        _end_tree(child.pid, token)
    # A process stuck inside a driver cannot be killed. Do not wait for it for ever.
    exit_status = child.returncode if ended.wait(_GRACE_SECONDS) else -signal.SIGKILL
    return Outcome(exit_status, round(seconds, 3), stopped_by)


def _end_tree(session: int, token: str) -> None:
    """End every process that the command started: SIGTERM, then SIGKILL. A second Ctrl-C does not stop this."""
    if not _pids(session, token):
        return
    import psutil

    members = _members(session, token)
    for signum in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        for member in members:
            with suppress(psutil.Error):
                member.send_signal(signum)
        deadline = time.monotonic() + _GRACE_SECONDS
        with suppress(KeyboardInterrupt):
            while any(map(_is_alive, members)) and time.monotonic() < deadline:
                time.sleep(0.01)
        members = set(filter(_is_alive, members)) | _members(session, token)
        if not members:
            return


def _pids(session: int, token: str) -> list[int]:
    """The PIDs in the command's session or with its marker. This is called after every run, so it avoids pathlib."""
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
        try:
            # Most processes of a node are the kernel's, which are in session 0.
            if not (own := os.getsid(pid)):
                continue
            if own != session:
                with open(f"/proc/{pid}/environ", "rb", buffering=0) as stream:  # noqa: PTH123
                    if token.encode() not in stream.readall():
                        continue
        except OSError:
            continue
        found.append(pid)
    return found


def _members(session: int, token: str) -> "set[psutil.Process]":
    """The live processes among `_pids`, and their descendants."""
    import psutil

    found = set()
    for pid in _pids(session, token):
        with suppress(OSError, psutil.Error):
            process = psutil.Process(pid)
            found.update([process, *process.children(recursive=True)])
    return set(filter(_is_alive, found))


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
