"""The `GOMP_*` entries, which GCC's code calls."""
