"""The `__kmpc_*` entries, which Clang's code calls."""
