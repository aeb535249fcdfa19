"""Numba's compiler, less what would give other results than the interpreter does."""

import ctypes
import operator
from typing import Any

from numba.core import analysis, cgutils, ir, lowering, typed_passes, untyped_passes
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import AnalysisPass, PassManager, register_pass
from numba.core.errors import TypingError

from inspector.compiled.lowering.calls import WORD, raise_if
from inspector.compiled.lowering.references import Reference, types

_INLINING = {"always": "alwaysinline", "never": "noinline"}


class Compiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        """Among those left out is the pruning of branches, which takes it that no argument is None."""
        passes = PassManager("inspector")
        for each in (
            *(untyped_passes.TranslateByteCode, untyped_passes.FixupArgs, untyped_passes.IRProcessing),
            *(_RefuseUnassigned, untyped_passes.GenericRewrites, untyped_passes.RewriteDynamicRaises),
            *(untyped_passes.ReconstructSSA, typed_passes.NopythonTypeInference),
            *(typed_passes.PreLowerStripPhis, typed_passes.IRLegalization, typed_passes.AnnotateTypes),
            *(_Lowering, typed_passes.NoPythonBackend),
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


@register_pass(mutates_CFG=False, analysis_only=True)
class _RefuseUnassigned(AnalysisPass):  # type: ignore[misc]
    """Numba would read such a variable as 0."""

    _name = "refuse_unassigned"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks, entry = state.func_ir.blocks, min(state.func_ir.blocks)
        uses, definitions = analysis.compute_use_defs(blocks)
        unassigned, pending = {entry: set().union(*uses.values())}, [entry]  # at each block's start
        while pending:
            label = pending.pop()
            for inst in blocks[label].body:
                for name in {each.name for each in inst.list_vars()} & uses[label] & unassigned[label]:
                    raise TypingError(f"`{name}` may be read before it is assigned", loc=inst.loc)
            left = unassigned[label] - definitions[label]
            for following in blocks[label].terminator.get_targets():
                if not left <= unassigned.setdefault(following, set()):
                    unassigned[following] |= left
                    pending.append(following)
        return False


class _Lower(lowering.Lower):  # type: ignore[misc]
    def setup_function(self, description: Any) -> None:
        function = self.context.current
        description.mangled_name = function.symbol
        super().setup_function(description)
        if function.inline:
            self.function.attributes.add(_INLINING[function.inline])

    def lower_inst(self, inst: Any) -> None:
        try:
            self._check(inst)
            super().lower_inst(inst)
        except Exception as error:  # only numba's own tell the line
            raise TypingError(str(error), loc=inst.loc) from error

    def _check(self, inst: Any) -> None:
        if isinstance(inst, ir.Assign):
            _require_words(self.typeof(inst.target.name))
            inst = inst.value
        if isinstance(inst, ir.StaticSetItem) or getattr(inst, "op", None) == "static_getitem":
            rows = self.typeof((inst.target if isinstance(inst, ir.StaticSetItem) else inst.value).name)
            if isinstance(rows, Reference) and issubclass(rows.kind, ctypes._Pointer) and inst.index < 0:
                raise TypeError("these rows have no end to count from")

    def lower_expr(self, result: Any, expression: Any) -> Any:
        value = super().lower_expr(result, expression)
        if expression.op == "getiter" and isinstance(result, types.RangeIteratorType):
            _recount(self.builder, self.context.make_helper(self.builder, result, value))
        return value

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        operands = expression.lhs, expression.rhs
        kinds = [self.typeof(each.name) for each in operands]
        if operation in (operator.is_, operator.is_not):
            if not all(isinstance(kind, Reference) and kind.is_struct for kind in kinds):
                raise TypeError("`is` compares only structs and None")
            relation = "==" if operation is operator.is_ else "!="
            return self.builder.icmp_unsigned(relation, *(self.loadvar(each.name) for each in operands))
        if any(isinstance(kind, Reference) for kind in kinds):
            raise TypeError("structs are compared with `is`")
        if any(isinstance(kind, types.RangeType) for kind in kinds):
            raise TypeError("a range can only be looped over")
        lower = _ARITHMETIC.get(operation.__name__.removeprefix("i"))
        if not lower:
            return super().lower_binop(result, expression, operation)
        value = lower(self.context, self.builder, *(self._cast_var(each, types.int64) for each in operands))
        return self.context.cast(self.builder, value, types.int64, result)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "lower_words", _Lower


def _require_words(kind: Any) -> None:
    for each in kind if isinstance(kind, types.BaseTuple) else ():
        _require_words(each)
    if isinstance(kind := types.unliteral(kind), types.Number | types.Optional) and kind != types.int64:
        raise TypeError(f"this value is {kind}, and compiled code has only signed 64-bit integers")


def _recount(builder: Any, loop: Any) -> None:
    """Numba's own count overflows when the ends of a range are more than 2**63 apart."""
    start, is_rising = builder.load(loop.iter), builder.icmp_signed(">", loop.step, WORD(0))
    low, high = builder.select(is_rising, start, loop.stop), builder.select(is_rising, loop.stop, start)
    stride = builder.select(is_rising, loop.step, builder.neg(loop.step))
    count = builder.add(builder.udiv(builder.sub(builder.sub(high, low), WORD(1)), stride), WORD(1))
    count = builder.select(cgutils.is_neg_int(builder, count), WORD(2**63 - 1), count)
    builder.store(builder.select(builder.icmp_signed("<", low, high), count, WORD(0)), loop.count)


def _shift(context: Any, builder: Any, value: Any, count: Any, *, left: bool) -> Any:
    """LLVM leaves the result undefined for counts outside 0 to 63."""
    shifted = (builder.shl if left else builder.ashr)(value, count)
    result = cgutils.alloca_once_value(builder, shifted)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", count, WORD(63))):
        raise_if(context, builder, cgutils.is_neg_int(builder, count), ValueError("negative shift count"))
        builder.store(WORD(0) if left else builder.ashr(value, WORD(63)), result)
    return builder.load(result)


def _floor_divide(context: Any, builder: Any, dividend: Any, divisor: Any) -> Any:
    """Numba gives 0 for the one quotient that wraps."""
    divide = context.get_function(operator.floordiv, types.int64(types.int64, types.int64))
    is_negation = builder.icmp_signed("==", divisor, WORD(-1))
    return builder.select(is_negation, builder.neg(dividend), divide(builder, (dividend, divisor)))


_ARITHMETIC: dict[str, Any] = {
    # Numba tells LLVM that these two never overflow.
    "add": lambda context, builder, *operands: builder.add(*operands),
    "sub": lambda context, builder, *operands: builder.sub(*operands),
    "floordiv": _floor_divide,
    "lshift": lambda *arguments: _shift(*arguments, left=True),
    "rshift": lambda *arguments: _shift(*arguments, left=False),
}
