"""Decide whether results are fast enough: against thresholds, a baseline or other results."""
