import os
import re
import subprocess
from contextlib import suppress

from support import command
from support.measured import LATENCY, stand_in


def on_a_terminal(*args):
    ours, theirs = os.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    shown = b""
    with subprocess.Popen(command(*args), stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=env) as child:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return child.returncode, shown.decode()


def test_the_live_line_counts_only_real_steps_and_gives_the_cursor_back():
    code, shown = on_a_terminal("run", *stand_in("osu", LATENCY), "--args", "-m 1:8", "--repeat", "3")
    text = re.sub(r"\x1b\[[0-9;?]*\w", "", shown)
    assert code == 0
    assert set(re.findall(r"\d+/(\d+) \d:\d\d:\d\d", text)) == {"3"}
    assert re.findall(r"\[(\d)/3\] run osu_latency", text) == ["1", "2", "3"]
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")
