"""Words and rows, as numba and LLVM see them."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.np.arrayobj import populate_array

# The toolchain optimises the finished module, so numba's own passes would only double the wait.
numba.config.OPT = type(numba.config.OPT)(0)

types: Any = numba.core.types  # its stubs are incomplete
WORD = ir.IntType(64)
Lower = Callable[[Any, Any, Any, Sequence[Any]], Any]  # context, builder, signature, arguments


def rows_type(row: Any) -> Any:
    return types.Array(row, 1, "C")


def rows_value(context: Any, builder: Any, kind: Any, start: Any) -> Any:
    """The array claims a length of 0, which spares every index numba's test for counting from the end."""
    rows = context.make_array(kind)(context, builder)
    size = WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    populate_array(rows, builder.bitcast(start, rows.data.type), [WORD(0)], [size], size, None)
    return rows._getvalue()


def prefetch_for_writing(builder: Any, pointer: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), *map(cgutils.int32_t, (1, 3, 1))])
