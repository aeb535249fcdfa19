"""Recognises the functions that compilers make of OpenMP constructs."""

import re
from enum import Enum

# Each part is a symbol's suffix, which a demangler may put in brackets: `f(int) [clone ._omp_fn.0]`.
# Clang names a reduction's combiner for its region, as in `main.omp_outlined.omp.reduction.reduction_func`.
_SUFFIX = re.compile(
    r"(?:(?P<REGION>\.omp_outlined(?:_debug__)?)|(?P<TASK>\.omp_task_entry)"
    r"|(?P<REGION_OR_TASK>\._omp_fn\.\d+|\.\.omp_par))\b(?!.*\.omp\.)"
)
_GENERATED = re.compile(r"\.omp[._]|\._omp_|^__omp_offloading_|^__captured_stmt")


class Outlined(Enum):
    REGION = 1  # Clang's
    TASK = 2  # Clang's
    REGION_OR_TASK = 3  # GCC, gfortran and Flang name both alike


def outlined_kind(name: str) -> Outlined | None:
    """`name` may be mangled or not."""
    match = _SUFFIX.search(name)
    return Outlined[match.lastgroup] if match and match.lastgroup else None


def is_outlined(name: str) -> bool:
    return outlined_kind(name) is not None


def is_generated(name: str) -> bool:
    """Whether it is outlined, or one of the helpers that go with such functions."""
    return bool(_GENERATED.search(name))


def outlined_noun(name: str) -> str:
    """What to call it when its directive is not known."""
    kind = outlined_kind(name)
    return "parallel region" if kind is Outlined.REGION else "task" if kind is Outlined.TASK else "construct"
