"""A Check's probes. They go in before the optimiser, which can then neither hide a race nor invent one."""
