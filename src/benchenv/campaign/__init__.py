"""The loop of a campaign: build, schedule, judge, journal and resume."""
