"""Teaches numba the arena, and keeps its own runtime out of the code so that the result stands alone."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, types
from numba.core.datamodel.models import OpaqueModel
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import register_model
from numba.np.arrayobj import populate_array

from inspector.races.arena import LAYOUT

# The toolchain optimises the finished module, so numba's own passes would only double the wait.
numba.config.OPT = type(numba.config.OPT)(0)

Row = Any  # a reference to one row of a table
_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def jit(function: _Function) -> _Function:
    return cast(_Function, numba.njit(**_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    return cast(_Function, numba.njit(forceinline=True, **_OPTIONS)(function))


class _ArenaType(types.Opaque):
    """The arena's address."""


ARENA = _ArenaType("Arena")
register_model(_ArenaType)(OpaqueModel)


def _table_type(name: str) -> Any:
    return types.Array(numba.from_dtype(LAYOUT[name][0]), 1, "C")


@infer_getattr
class _Tables(AttributeTemplate):
    key = _ArenaType

    def generic_resolve(self, arena: Any, name: str) -> Any:
        return _table_type(name)


@lower_getattr_generic(_ArenaType)
def _lower_table(context: Any, builder: Any, arena_type: Any, arena: Any, name: str) -> Any:
    row, count, offset = LAYOUT[name]
    table = context.make_array(_table_type(name))(context, builder)
    data = builder.gep(arena, [cgutils.intp_t(offset)], inbounds=True)
    size = cgutils.intp_t(row.itemsize)
    populate_array(table, builder.bitcast(data, table.data.type), [cgutils.intp_t(count)], [size], size, None)
    return table._getvalue()


def llvm_ir(entry: Any) -> tuple[str, str]:
    """The code of a function of the arena and two integers, and its name there."""
    signature = (ARENA, types.int64, types.int64)
    entry.compile(signature)
    return entry.inspect_llvm(signature), entry.overloads[signature].fndesc.llvm_func_name


@inlined
def mix(value: int) -> int:
    """A hash whose low bits are good."""
    product = value * 0x2545F4914F6CDD1D
    return (product >> 32) ^ (product >> 48)
