"""The `omp_*` routines that a program calls by name."""
