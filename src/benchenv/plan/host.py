"""The machine's name, system, CPU and GPUs."""

import csv
import os
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import archspec.cpu

from benchenv.base import process
from benchenv.base.files import which
from benchenv.record.model import Gpu, Host

_KFD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
_AMD_DRIVER = Path("/sys/module/amdgpu/version")
_KFD_DEVICE = Path("/dev/kfd")


def probe_host(env: Mapping[str, str]) -> Host:
    system = platform.system()
    with suppress(OSError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    gpus = _nvidia_gpus(env)
    if os.access(_KFD_DEVICE, os.R_OK | os.W_OK):
        gpus += amd_gpus(_KFD_NODES, env)
    model = None
    with suppress(OSError):
        model = re.search(r"^(?:model name|cpu)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Host(
        name=platform.node(),
        os=system,
        cpu=archspec.cpu.host().name,
        cpus=len(os.sched_getaffinity(0)),
        gpus=tuple(gpus),
        machine=platform.machine(),
        cpu_model=model[1] if model else "",
        python=platform.python_version(),
    )


def _nvidia_gpus(env: Mapping[str, str]) -> list[Gpu]:
    smi = which("nvidia-smi", env)
    if not smi:
        return []
    # Drivers before 510 do not know compute_cap, and refuse the whole query.
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        answer = process.capture([str(smi), f"--query-gpu={fields}", "--format=csv,noheader"], env=env)
        if answer.ok:
            rows = [row for row in csv.reader(answer.stdout.splitlines(), skipinitialspace=True) if len(row) >= 2]
            gpus = [Gpu("cuda", row[0], row[-1] if re.fullmatch(r"\d+\.\d", row[-1]) else None, row[1]) for row in rows]
            return _visible(gpus, env.get("CUDA_VISIBLE_DEVICES"))
    return []


def amd_gpus(nodes: Path, env: Mapping[str, str]) -> list[Gpu]:
    """List AMD GPUs from the kernel driver's topology. It also lists CPUs, which have the target version 0."""
    gpus = []
    # The amdgpu driver that comes with the kernel has no version file, so use the kernel's release.
    driver = _AMD_DRIVER.read_text().strip() if _AMD_DRIVER.is_file() else platform.release()
    for path in sorted(nodes.glob("*/properties"), key=lambda path: path.parent.name.zfill(9)):
        with suppress(OSError):
            match = re.search(r"^gfx_target_version (\d+)$", path.read_text(), re.MULTILINE)
            if match and (version := int(match[1])):
                target = f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
                gpus.append(Gpu("rocm", f"AMD {target}", target, driver))
    return _visible(_visible(gpus, env.get("ROCR_VISIBLE_DEVICES")), env.get("HIP_VISIBLE_DEVICES"))


def _visible(gpus: list[Gpu], setting: str | None) -> list[Gpu]:
    """Filter GPUs by a *_VISIBLE_DEVICES list. As in the GPU runtimes, the list ends at its first invalid entry."""
    if setting is None:
        return gpus
    chosen = []
    for position, entry in enumerate(part.strip() for part in setting.split(",")):
        index = int(entry) if entry.isdecimal() else position if entry.startswith(("GPU-", "MIG-")) else len(gpus)
        if index >= len(gpus):
            break
        chosen.append(gpus[index])
    return chosen
