"""Reads ELF files and their DWARF."""
