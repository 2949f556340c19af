"""Run the README's example on the real OSU, and put its output in the README and its HTML report in docs/report.png.

Run it after ci/test, which installs OSU, Lmod and Chromium. Paths in the output are made relative to the checkout.
"""

import os
import re
import shlex
import subprocess
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OSU = ROOT / ".benchenv/mvapich"
MODULE = "OSU-Micro-Benchmarks/7.5"
COMMAND = f"benchenv run --module {MODULE} --benchmark osu_latency,osu_bw"
CHROMIUM = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update", "hide-scrollbars"]
CHROMIUM += ["host-resolver-rules=MAP * ~NOTFOUND", "window-size=1100,830"]


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="example-") as name:
        folder = Path(name)
        module = folder / "modules" / f"{MODULE}.lua"
        module.parent.mkdir(parents=True)
        module.write_text(f'setenv("EBROOTOSUMINMICROMINBENCHMARKS", "{OSU}")\nprepend_path("PATH", "{OSU}/bin")\n')
        path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
        env = {"PATH": path, "HOME": name, "MODULEPATH": str(folder / "modules")}

        def output_of(command: str) -> str:
            return subprocess.run(
                shlex.split(command), cwd=folder, env=env, capture_output=True, text=True, check=True
            ).stdout

        printed = output_of(COMMAND).replace(f"{ROOT}/", "")
        output_of("benchenv report benchenv-results --format html --out report.html")
        flags = [*CHROMIUM, f"screenshot={ROOT / 'docs/report.png'}", *(["no-sandbox"] if os.geteuid() == 0 else [])]
        output_of(shlex.join(["chromium", *(f"--{flag}" for flag in flags), (folder / "report.html").as_uri()]))
    readme = ROOT / "README.md"
    block = f"```console\n$ {COMMAND}\n{printed.strip()}\n```"
    readme.write_text(re.sub(r"(?s)```console\n.*?```", lambda _: block, readme.read_text(), count=1))


if __name__ == "__main__":
    main()
