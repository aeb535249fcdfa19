"""Reads DWARF 2 to 5 lazily: only the units, functions and types that are asked for."""
