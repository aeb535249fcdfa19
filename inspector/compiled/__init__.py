"""Lets the hot paths of a run be written in Python and compiled by numba, beside code that is not."""

import os

# Numba's own switch. With it, every compiled function runs in the interpreter instead.
IS_JIT_DISABLED = os.environ.get("NUMBA_DISABLE_JIT", "") not in ("", "0")
