"""A job for each feature, through each of its interfaces."""

from workloads import commands, core, models, pictures, plots

WORKLOADS = [row for part in (core, models, pictures, plots, commands) for row in part.WORKLOADS]
