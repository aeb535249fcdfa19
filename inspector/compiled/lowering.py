"""Teaches numba structs, primitives and calls, and turns the compiled functions into LLVM IR.

Every value is a 64-bit word. Each function is compiled alone and calls others by name, so they may be
recursive, and LLVM inlines them afterwards. None needs numba's own runtime.
"""

import operator
import re
from collections.abc import Callable, Sequence
from ctypes import c_int64
from enum import Enum, EnumType
from functools import partial
from inspect import getattr_static, signature
from types import FunctionType, ModuleType
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, compiler
from numba.core import types as untyped_types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.datamodel.models import PrimitiveModel
from numba.core.imputils import (
    lower_builtin,
    lower_cast,
    lower_constant,
    lower_getattr_generic,
    lower_setattr_generic,
)
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import register_model, type_callable
from numba.np.arrayobj import populate_array

from inspector.compiled import primitives
from inspector.compiled.bridge import enter, word_of
from inspector.compiled.functions import COMPILED, INTERPRETED, MOST_PARAMETERS, Function, symbol
from inspector.compiled.structs import Held, Struct, named_struct

# The toolchain optimises the finished module, so numba's own passes would only double the wait.
numba.config.OPT = type(numba.config.OPT)(0)

types: Any = untyped_types  # its stubs are incomplete
_WORD, _STATUS, _POINTER = ir.IntType(64), ir.IntType(32), cgutils.voidptr_t
_RAISED = _STATUS(-1)  # numba's status for an exception of the interpreter's
_Lower = Callable[[Any, Any, Any, Sequence[Any]], Any]  # context, builder, signature, arguments
_taught: set[Function] = set()
# `enter` by C's convention. An exception leaves the result null, which is how the interpreter hears of one.
_ENTRANCE = f"""
define i64 @entrance(i64 %itself, i64 %arguments, i64 %count) {{
  %result = alloca i64
  store i64 0, ptr %result
  call i32 @{symbol(enter)}(ptr %result, ptr null, i64 %itself, i64 %arguments, i64 %count)
  %answer = load i64, ptr %result
  ret i64 %answer
}}
"""


class Reference(types.Type):  # type: ignore[misc]
    """The address of a struct, or 0 for None."""

    def __init__(self, kind: type[Struct]) -> None:
        self.kind = kind
        super().__init__(f"Reference({kind.__name__})")

    def unify(self, context: Any, other: Any) -> Any:
        if isinstance(other, Reference):
            return Reference(next(base for base in self.kind.__mro__ if issubclass(other.kind, base)))
        return self if other == types.none else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == _ANY_STRUCT or self.unify(context, other) == self else None


_ANY_STRUCT = Reference(Struct)


register_model(Reference)(lambda manager, reference: PrimitiveModel(manager, reference, _WORD))
lower_cast(Reference, Reference)(lambda context, builder, source, target, value: value)
lower_cast(types.NoneType, Reference)(lambda *arguments: _WORD(0))
lower_constant(Reference)(lambda *arguments: _WORD(0))  # None, as a default


@lower_cast(types.Optional, Reference)  # type: ignore[untyped-decorator]
def _unwrap(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    optional = context.make_helper(builder, source, value)
    return builder.select(cgutils.as_bool_bit(builder, optional.valid), optional.data, _WORD(0))


@lower_cast(types.Function, types.Integer)  # type: ignore[untyped-decorator]
def _code_address(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return _address_of(builder, source.typing_key)


def _compare(relation: str) -> _Lower:
    """Two structs, or one with None."""

    def lower(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
        other = arguments[1] if isinstance(call.args[-1], Reference) and len(arguments) > 1 else _WORD(0)
        return builder.icmp_signed(relation, arguments[0], other)

    return lower


for _test, _relation in ((bool, "!="), (operator.not_, "==")):
    type_callable(_test)(
        lambda context: lambda value: types.boolean if isinstance(value, Reference) else None
    )
    lower_builtin(_test, Reference)(_compare(_relation))
for _other in (Reference, types.NoneType):
    lower_builtin(operator.is_, Reference, _other)(_compare("=="))


def _type_of(annotation: object) -> Any:
    kind = named_struct(annotation)
    return Reference(kind) if kind else types.int64


def _rows_type(row: Any) -> Any:
    return types.Array(row, 1, "C")


def rows_value(context: Any, builder: Any, rows_type: Any, start: Any) -> Any:
    """The array claims a length of 0, which spares every index numba's test for counting from the end."""
    rows = context.make_array(rows_type)(context, builder)
    size = _WORD(context.get_abi_sizeof(context.get_data_type(rows_type.dtype)))
    populate_array(rows, builder.bitcast(start, rows.data.type), [_WORD(0)], [size], size, None)
    return rows._getvalue()


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, owner: Reference, name: str) -> Any:
        member = getattr_static(owner.kind, name, None)
        declarer = next((base for base in owner.kind.__mro__ if name in vars(base)), None)
        if member in _taught:
            return types.BoundFunction(_template(member, owner), owner)
        if isinstance(member, Held):
            return _type_of(declarer.__annotations__[name])
        field = dict(getattr(declarer, "_fields_", ())).get(name)
        return field and (types.int64 if field is c_int64 else _rows_type(types.int64))


def _field(builder: Any, owner: Reference, address: Any, name: str) -> Any:
    member: Any = getattr_static(owner.kind, name)
    offset = (member.field if isinstance(member, Held) else member).offset
    return builder.inttoptr(builder.add(address, _WORD(offset)), _WORD.as_pointer())


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, owner: Reference, address: Any, name: str) -> Any:
    kind, field = context.typing_context.resolve_getattr(owner, name), _field(builder, owner, address, name)
    return rows_value(context, builder, kind, field) if isinstance(kind, types.Array) else builder.load(field)


@lower_setattr_generic(Reference)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, call: Any, arguments: Sequence[Any], name: str) -> None:
    assert type(getattr_static(call.args[0].kind, name)) is not Held, f"compiled code may not set {name}"
    builder.store(arguments[1], _field(builder, call.args[0], arguments[0], name))


def _signature(function: Function) -> Any:
    """A method's first parameter is its class."""
    declared, owner = signature(function), function.__qualname__.rpartition(".")[0]
    parameters = (owner if p.annotation is p.empty else p.annotation for p in declared.parameters.values())
    gives_nothing = declared.return_annotation in (None, "None")
    result = types.none if gives_nothing else _type_of(declared.return_annotation)
    return result(*map(_type_of, parameters)).replace(pysig=declared)


def _template(function: Function, receiver: Reference | None = None) -> Any:
    declared = _signature(function).as_method().replace(recvr=receiver) if receiver else _signature(function)
    members = {"key": staticmethod(function), "generic": lambda self, arguments, keywords: declared}
    return type(symbol(function), (templates.AbstractTemplate,), members)


def _teach(function: Function, template: Any, lower: _Lower) -> None:
    templates.infer_global(function, types.Function(template))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    _taught.add(function)


def _code_type(count: int) -> Any:
    return cpu_target.target_context.call_conv.get_function_type(types.int64, [types.int64] * count)


def _address_of(builder: Any, function: Function) -> Any:
    kind = _code_type(len(signature(function).parameters))
    return builder.ptrtoint(cgutils.get_or_insert_function(builder.module, kind, symbol(function)), _WORD)


def _invoke(builder: Any, address: Any, arguments: Sequence[Any]) -> Any:
    """By numba's convention: where the result goes, where its own exceptions would, and the arguments."""
    result = cgutils.alloca_once_value(builder, _WORD(0))
    kind = _code_type(len(arguments))
    code, no_exceptions = builder.inttoptr(address, kind.as_pointer()), kind.args[1](None)
    _unwind_if(
        builder, builder.icmp_signed("==", builder.call(code, [result, no_exceptions, *arguments]), _RAISED)
    )
    return builder.load(result)


def _unwind_if(builder: Any, condition: Any) -> None:
    with cgutils.if_unlikely(builder, condition):
        builder.ret(_RAISED)


def _call_compiled(
    function: Function, context: Any, builder: Any, call: Any, arguments: Sequence[Any]
) -> Any:
    result = _invoke(builder, _address_of(builder, function), arguments)
    return context.get_dummy_value() if call.return_type == types.none else result


def _call_interpreted(
    function: Function, context: Any, builder: Any, call: Any, arguments: Sequence[Any]
) -> Any:
    """The loader puts the function's object in a variable of the function's name."""
    module, name = builder.module, symbol(function)
    are_structs = [isinstance(kind, Reference) for kind in call.args]
    codes = context.insert_const_string(module, "".join("LO"[is_struct] for is_struct in are_structs))
    values = [
        builder.load(builder.inttoptr(value, _WORD.as_pointer())) if is_struct else value
        for value, is_struct in zip(arguments, are_structs, strict=True)
    ]
    target = builder.load(module.globals.get(name) or ir.GlobalVariable(module, _WORD, name))
    answer = _invoke_c(builder, "PyObject_CallFunction", [target, builder.ptrtoint(codes, _WORD), *values])
    _unwind_if(builder, builder.icmp_signed("==", answer, _WORD(0)))
    gives_nothing = call.return_type == types.none
    result = (
        context.get_dummy_value()
        if gives_nothing
        else _invoke(builder, _address_of(builder, word_of), [answer])
    )
    _invoke_c(builder, "Py_DecRef", [answer])
    return result


def _invoke_c(builder: Any, name_or_address: Any, arguments: Sequence[Any]) -> Any:
    kind = ir.FunctionType(_WORD, [], var_arg=True)
    if isinstance(name_or_address, str):
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name_or_address), arguments)
    return builder.call(builder.inttoptr(name_or_address, kind.as_pointer()), arguments)


def _primitive(function: Function, typer: Callable[..., Any]) -> Callable[[_Lower], None]:
    members = {
        "key": staticmethod(function),
        "generic": lambda self, arguments, keywords: typer(*arguments),
        "prefer_literal": True,
    }
    return partial(_teach, function, type("Primitive", (templates.AbstractTemplate,), members))


@_primitive(primitives.rows_at, lambda row, address: _rows_type(row.dtype)(row, types.int64))
def _rows_at(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return rows_value(context, builder, call.return_type, builder.inttoptr(arguments[1], _POINTER))


@_primitive(primitives.struct_at, lambda address: _ANY_STRUCT(types.int64))
def _struct_at(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return arguments[0]


@_primitive(primitives.swap_bytes, lambda value: types.int64(types.int64))
def _swap_bytes(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return builder.bswap(arguments[0])


def _words(*given: Any) -> Any:
    kept = Reference | types.Array | types.StringLiteral
    return types.int64(*(kind if isinstance(kind, kept) else types.int64 for kind in given))


@_primitive(primitives.call, _words)
def _call(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return _invoke(builder, arguments[0], arguments[1:])


@_primitive(primitives.call_with, _words)
def _call_with(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    first = context.make_array(call.args[1])(context, builder, arguments[1]).data
    spread = (builder.load(builder.gep(first, [_WORD(index)])) for index in range(MOST_PARAMETERS))
    return _invoke(builder, arguments[0], [*spread])


@_primitive(primitives.call_c, _words)
def _call_c(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return _invoke_c(builder, getattr(call.args[0], "literal_value", arguments[0]), arguments[1:])


def _with_plain_integers(source: Function) -> Function:
    """Numba gives each enumeration a type of its own, which would not mix with words."""
    scope = dict(source.__globals__)
    for name in scope.keys() & source.__code__.co_names:
        if isinstance(value := scope[name], EnumType):
            scope[name] = ModuleType(name)
            members: Any = value.__members__
            vars(scope[name]).update((key, member.value) for key, member in members.items())
        elif isinstance(value, Enum):
            scope[name] = value.value
    return FunctionType(source.__code__, scope)


@global_compiler_lock  # type: ignore[untyped-decorator]
def llvm_ir() -> str:
    """Of all the functions that are `compiled` by now."""
    for functions, lower in ((COMPILED, _call_compiled), (INTERPRETED, _call_interpreted)):
        for function in set(functions) - _taught:
            _teach(function, _template(function), partial(lower, function))
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    target = cpu_target.target_context.with_aot_codegen("inspector")
    library, symbols = target.codegen().create_library("inspector"), {}
    for function, record in COMPILED.items():
        declared, source = _signature(function), _with_plain_integers(record.source)
        result = compiler.compile_extra(
            target.typing_context, target, source, declared.args, declared.return_type, flags, {}, library
        )
        symbols[result.fndesc.llvm_func_name] = symbol(function)
    library.finalize()
    text = re.sub(
        r"\ndeclare i32 @\w+\.[\w.]+\(ptr, ptr\b.*|\n@\w+\.[\w.]+ = external global i64",
        "",
        library.get_llvm_str(),
    )
    text = re.sub(r"(?<=@)_ZN\w+", lambda name: symbols.get(name[0], name[0]), text)
    return text + _ENTRANCE + "".join(f"@{symbol(each)} = global i64 0\n" for each in INTERPRETED)
