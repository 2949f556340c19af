"""Set a site up: its first config, what it lacks, its catalog overlay, and schemas for its editors."""
