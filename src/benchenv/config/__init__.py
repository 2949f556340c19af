"""`benchenv.yaml`: what to build, what to run, and how this site does it."""

from benchenv.config.model import CellPattern, Config, Existing, External, Matrix, RunOptions, Site, load_config
from benchenv.config.slurm import Slurm
from benchenv.config.speed import Threshold

__all__ = [
    "CellPattern",
    "Config",
    "Existing",
    "External",
    "Matrix",
    "RunOptions",
    "Site",
    "Slurm",
    "Threshold",
    "load_config",
]
