"""What is wrong with a function's instrumentation, judged from its machine code alone."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.model.finding import FindingKind
from inspector.systemz import abi
from inspector.systemz.code import Function
from inspector.systemz.instructions import Flow, Instruction, register_range
from inspector.systemz.roles import Role
from inspector.systemz.values import AFTER_MCOUNT, Effect

_HOOK_PREFIXES = ("__tsan_", "__cyg_profile_func_")


class Violation(NamedTuple):
    kind: FindingKind
    cause: str  # reads on from the function's name, and is the same for every function with this defect
    instruction: Instruction


def called_names(function: Function) -> set[str]:
    calls = (instruction for instruction in function.instructions if instruction.form.flow is Flow.CALL)
    return {function.image.name_at(target) for call in calls if (target := call.target) is not None}


def is_profiled(callees: set[str]) -> bool:
    return not callees.isdisjoint((*abi.MCOUNT_NAMES, abi.FENTRY))


def violations(function: Function) -> Iterator[Violation]:
    names = called_names(function)
    # A cold part runs in its function's frame, which cannot be seen from its own code.
    if ".cold" in function.name:
        return
    may_be_naked = any(name.startswith(_HOOK_PREFIXES) for name in names) and not _saves_r14(function)
    if not is_profiled(names) and not may_be_naked:
        return
    effects = sorted(function.paths.effects.items())
    for at, effect in effects:
        if cause := _profiling_fault(function, at, effect):
            yield Violation(FindingKind.MCOUNT_CONTRACT, cause, function.instructions[at])
            break
    for at, effect in effects:
        if may_be_naked and effect.callee.startswith(_HOOK_PREFIXES) and effect.before == 0:
            cause = (
                f"is naked and yet calls {effect.callee}. With no prologue to save anything, the call "
                "overwrites the arguments and the return address that its assembly relies on"
            )
            yield Violation(FindingKind.NAKED_INSTRUMENTED, cause, function.instructions[at])
            break


def _saves_r14(function: Function) -> bool:
    """Before its first call of a hook. This spares ordinary functions the whole analysis."""
    for instruction in function.instructions:
        form = instruction.form
        callee = function.image.name_at(instruction.target or -1) if form.flow is Flow.CALL else ""
        if callee.startswith(_HOOK_PREFIXES):
            return False
        if form.mnemonic == "stmg" and abi.RETURN_ADDRESS in register_range(*map(str, form.operands[:2])):
            return True
    return False


def _profiling_fault(function: Function, at: int, effect: Effect) -> str:
    callee, link = effect.callee, function.instructions[at].form.written[:1]
    if callee == abi.FENTRY:
        if effect.before != 0:
            return f"calls {callee} after its prologue, where it must come first"
        return "" if link == ("r0",) else f"calls {callee} through %{link[0]}, where it must use %r0"
    if callee not in abi.MCOUNT_NAMES:
        return ""
    has_slot = any(value.is_entry_value(abi.RETURN_ADDRESS) for value in effect.inputs)
    damage = f"{callee} takes garbage for the caller, and the call graph is wrong or empty"
    if effect.before != 0:
        if has_slot:
            return f"calls {callee} after allocating its frame, where %r15 must still be the caller's"
        return f"calls {callee} after allocating its frame, with no return address at 8(%r15): {damage}"
    if not has_slot:
        return f"calls {callee} without storing its return address at 8(%r15): {damage}"
    if link != (abi.RETURN_ADDRESS,):
        return f"calls {callee} through %{link[0]}, but {callee} returns through %r14"
    if _loses_return_address(function):
        return f"does not reload %r14 from 8(%r15) after calling {callee}, so it cannot return to its caller"
    return ""


def _loses_return_address(function: Function) -> bool:
    """A later restore from the save area cures it, so only what reaches an exit or that area counts."""
    paths = function.paths
    for at, (role, _) in function.annotation.purposes.items():
        if role is Role.MCOUNT_RELOAD:
            loaded = paths.effects[at].loaded.get(abi.RETURN_ADDRESS)
            if loaded is None or not loaded.is_entry_value(abi.RETURN_ADDRESS):
                return True
    at_exits = (state.get(abi.RETURN_ADDRESS) for state in paths.exits.values())
    saved = (value for effect in paths.effects.values() for value in effect.stored.values())
    return any(value and value.base == AFTER_MCOUNT for values in (at_exits, saved) for value in values)
