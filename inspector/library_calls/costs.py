"""What each call costs in a profile, in ticks. It follows from the arguments alone, so runs repeat."""

import re
from enum import Enum
from typing import NamedTuple

from inspector.library_calls.libc import PURE_MATH


class Held(Enum):
    """How a call is given, or gives, a count."""

    AS_SIZE = 1
    AS_INT = 2
    BEHIND_POINTER = 3  # an int, as Fortran passes it
    AS_RESULT = 4


class Cost(NamedTuple):
    """`fixed` ticks, and the product of some counts times 2 to the power of `scale`."""

    fixed: int
    held: Held = Held.AS_SIZE
    positions: tuple[int, ...] = ()  # among the arguments that are integers or pointers
    scale: int = 0
    takes_lock: bool = False  # one that all threads share


_UNLISTED = Cost(40)
# The first pattern that matches the whole name counts.
_COSTS = {
    r"_*(memcpy|memmove|mempcpy|bcopy|memcmp|bcmp|st[rp]ncpy)(_chk)?": Cost(15, Held.AS_SIZE, (2,), -2),
    r"_*memset(_chk)?": Cost(15, Held.AS_SIZE, (2,), -3),
    r"(explicit_)?bzero": Cost(15, Held.AS_SIZE, (1,), -3),
    r"wmem(cpy|move|set)": Cost(15, Held.AS_SIZE, (2,)),
    r"strn?len": Cost(15, Held.AS_RESULT, scale=-3),
    r"strc?spn|wcslen": Cost(25, Held.AS_RESULT, scale=-1),
    r"p?(read|write)(64)?|getline|_*getdelim": Cost(2000, Held.AS_RESULT),
    r"f(read|write)(_unlocked)?": Cost(150, Held.AS_SIZE, (1, 2), -1),
    r"qsort(_r)?": Cost(100, Held.AS_SIZE, (1,), 7),
    r"cblas_[sd]gemm": Cost(300, Held.AS_INT, (3, 4, 5), -1),
    r"cblas_[cz]gemm": Cost(300, Held.AS_INT, (3, 4, 5), 1),
    r"cblas_[sdcz]gemv": Cost(100, Held.AS_INT, (2, 3)),
    r"cblas_[sdcz]ger[uc]?": Cost(100, Held.AS_INT, (1, 2)),
    r"cblas_i?[sdcz]+(axpy|dot|scal|copy|swap|nrm2|asum|amax)\w*": Cost(40, Held.AS_INT, (0,)),
    r"[sd]gemm_": Cost(300, Held.BEHIND_POINTER, (2, 3, 4), -1),
    r"[cz]gemm_": Cost(300, Held.BEHIND_POINTER, (2, 3, 4), 1),
    r"[sdcz]gemv_": Cost(100, Held.BEHIND_POINTER, (1, 2)),
    r"[sdcz]ger[uc]?_": Cost(100, Held.BEHIND_POINTER, (0, 1)),
    r"i?[sd](axpy|dot|scal|copy|swap|nrm2|asum|amax)_": Cost(40, Held.BEHIND_POINTER, (0,)),
    r"\w*(printf|scanf)(_chk)?|_gfortran_(st|transfer)_\w+|_FortranAio\w+": Cost(1000),
    r"f?(open|close)(64)?|fflush|m(un)?map(64)?": Cost(6000),
    r"strto\w+|ato[fil]+|f?puts|fgets": Cost(200),
    r"(m|c|re|aligned_)alloc|(posix_)?memalign|free|_Z(n[wa]|d[la])\w+": Cost(60),
    r"(ceil|floor|trunc|l*round|l*rint|f(abs|max|min)|copysign|sqrt|ldexp|frexp)[fl]?": Cost(12),
    r"rand|random|_gfortran_i?rand|_FortranARandomNumber": Cost(80, takes_lock=True),
    r"__\w+_loc(ation)?": Cost(4),
    r"(pow|cbrt|tan|atan2|sincos|[lt]gamma|erfc?)[fl]?": Cost(120),
    PURE_MATH: Cost(60),
}


def cost_of(symbol: str) -> Cost:
    return next((cost for pattern, cost in _COSTS.items() if re.fullmatch(pattern, symbol)), _UNLISTED)
