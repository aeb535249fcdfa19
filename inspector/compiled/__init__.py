"""Lets the hot paths of a run be written in Python and compiled by numba, beside code that is not."""
