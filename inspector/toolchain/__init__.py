"""Runs the compiler and linker, caches builds, and reads ELF and DWARF."""
