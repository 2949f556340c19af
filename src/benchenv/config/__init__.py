"""`benchenv.yaml`: what to build, what to run, and how this site does it."""

from benchenv.config.model import CellPattern, Config, External, InstallEntry, Matrix, RunOptions, Site, load_config
from benchenv.config.slurm import Slurm
from benchenv.config.speed import Threshold

#: The first release's name for InstallEntry.
Existing = InstallEntry

__all__ = [
    "CellPattern",
    "Config",
    "External",
    "InstallEntry",
    "Matrix",
    "RunOptions",
    "Site",
    "Slurm",
    "Threshold",
    "load_config",
]
