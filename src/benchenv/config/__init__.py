"""`benchenv.yaml`: what to build, what to run, and how this site does it."""

from benchenv.config.model import CellPattern, Config, Existing, Matrix, RunOptions, Site, load_config

__all__ = ["CellPattern", "Config", "Existing", "Matrix", "RunOptions", "Site", "load_config"]
