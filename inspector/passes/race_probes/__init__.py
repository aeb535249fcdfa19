"""The probes of a Check. They go in before the optimiser, which can then neither hide a race nor invent one."""
