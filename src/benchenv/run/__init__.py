"""The launch line and the variables of each run, and the jobs that hold the runs."""
