"""Functions from a build or a trace to findings."""
