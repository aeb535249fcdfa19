"""Finds the OpenMP directives in the user's source, as the compiler saw it."""
