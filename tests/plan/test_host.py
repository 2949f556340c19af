"""The answers of nvidia-smi and of the AMD driver are imitated here."""

import pytest
from support import program, write

from benchenv.plan.host import amd_gpus, probe_host

TWO = "echo 'NVIDIA H100 80GB HBM3, 580.65.06, 9.0'; echo 'NVIDIA A100, 580.65.06, 8.0'"


@pytest.mark.parametrize(
    ("smi", "visible", "architectures"),
    [
        (TWO, None, ["9.0", "8.0"]),
        (TWO, "1", ["8.0"]),
        (TWO, "0,-1,1", ["9.0"]),
        (TWO, "", []),
        ("[[ $1 = *compute_cap ]] && exit 2; echo 'Tesla K80, 470.82.01'", None, [None]),
        ("echo 'NVIDIA-SMI has failed, because of the driver'; exit 9", None, []),
    ],
)
def test_nvidia_gpus(tmp_path, smi, visible, architectures):
    program(tmp_path / "nvidia-smi", smi)
    env = {"PATH": str(tmp_path), "ROCR_VISIBLE_DEVICES": ""}
    host = probe_host(env if visible is None else {**env, "CUDA_VISIBLE_DEVICES": visible})
    assert [gpu.architecture for gpu in host.gpus] == architectures


def test_amd_gpus(tmp_path):
    for node, version in enumerate((0, 90010, 90402, 110000)):
        write(tmp_path / f"{node}/properties", f"simd_count 1\ngfx_target_version {version}\n")
    assert [gpu.architecture for gpu in amd_gpus(tmp_path, {})] == ["gfx90a", "gfx942", "gfx1100"]
    assert [gpu.architecture for gpu in amd_gpus(tmp_path, {"HIP_VISIBLE_DEVICES": "1"})] == ["gfx942"]
