"""Teaches numba the arena, and keeps its own runtime out of the code so that the result stands alone."""

import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, types
from numba.core.datamodel.models import OpaqueModel
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, register_model

from inspector.compiled.lowering.values import prefetch_for_writing, rows_type, rows_value
from inspector.races.arena import LAYOUT

Row = Any  # a reference to one row of a table
_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def jit(function: _Function) -> _Function:
    """Such a function stays out of line, so that rare paths do not crowd the registers of hot ones."""
    return cast(_Function, numba.njit(forceinline=False, **_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    return cast(_Function, numba.njit(forceinline=True, **_OPTIONS)(function))


class _ArenaType(types.Opaque):
    """The arena's address."""


ARENA = _ArenaType("Arena")
register_model(_ArenaType)(OpaqueModel)


def _table_type(name: str) -> Any:
    return rows_type(numba.from_dtype(LAYOUT[name][0]))


@infer_getattr
class _Tables(AttributeTemplate):  # type: ignore[misc]
    key = _ArenaType

    def generic_resolve(self, arena: Any, name: str) -> Any:
        return _table_type(name)


@lower_getattr_generic(_ArenaType)  # type: ignore[untyped-decorator]
def _lower_table(context: Any, builder: Any, arena_type: Any, arena: Any, name: str) -> Any:
    start = builder.gep(arena, [cgutils.intp_t(LAYOUT[name][2])], inbounds=True)
    return rows_value(context, builder, _table_type(name), start)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, table: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = builder.gep(context.make_array(table)(context, builder, arguments[0]).data, [arguments[1]])
        prefetch_for_writing(builder, row)

    return types.void(table, index), generate


def llvm_ir(entry: Any) -> str:
    """The code of a function of the arena and two integers, which alone is exported."""
    signature = (ARENA, types.int64, types.int64)
    entry.compile(signature)
    text = entry.inspect_llvm(signature).replace(
        entry.overloads[signature].fndesc.llvm_func_name, entry.__name__
    )
    text = re.sub(r"^define linkonce_odr ", "define internal ", text, flags=re.MULTILINE)
    return re.sub(
        r"^(define internal i32 @_ZN9inspector[^#\n]*) \{$", r"\1 noinline {", text, flags=re.MULTILINE
    )


@inlined
def mix(value: int) -> int:
    """A hash whose low bits are good."""
    product = value * 0x2545F4914F6CDD1D
    return (product >> 32) ^ (product >> 48)
