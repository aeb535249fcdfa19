"""Teaches numba this package's notions. Only a process that has to compile imports it."""
