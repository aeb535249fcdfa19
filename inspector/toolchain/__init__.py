"""Runs the compiler and the linker, and caches what they make."""
