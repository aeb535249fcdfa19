"""What is wrong with a function's instrumentation, judged from its machine code alone."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.model.finding import FindingKind
from inspector.systemz import abi
from inspector.systemz.code import Function
from inspector.systemz.instructions import Flow, Instruction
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


def violations(function: Function) -> Iterator[Violation]:
    names = called_names(function)
    # A cold part runs in its function's frame, which cannot be seen from its own code.
    if ".cold" in function.name or not any(map(_is_hook, names)):
        return
    effects = sorted(function.paths.effects.items())
    for at, effect in effects:
        if cause := _profiling_fault(function, at, effect):
            yield Violation(FindingKind.MCOUNT_CONTRACT, cause, function.instructions[at])
            break
    for at, effect in effects:
        if effect.callee.startswith(_HOOK_PREFIXES) and effect.before == 0 and not _saves_r14(function):
            cause = naked_cause(effect.callee)
            yield Violation(FindingKind.NAKED_INSTRUMENTED, cause, function.instructions[at])
            break


def naked_cause(hook: str) -> str:
    return (
        f"is naked and yet calls {hook}. With no prologue to save anything, the call overwrites the "
        "arguments and the return address that its assembly relies on"
    )


def _is_hook(name: str) -> bool:
    return name in abi.MCOUNT_NAMES or name == abi.FENTRY or name.startswith(_HOOK_PREFIXES)


def _saves_r14(function: Function) -> bool:
    return (Role.SAVE_REGISTERS, abi.RETURN_ADDRESS) in function.annotation.slots.values()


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
        return f"does not reload %r14 from 8(%r15) after calling {callee}, so it returns into itself"
    return ""


def _loses_return_address(function: Function) -> bool:
    """A later restore from the save area cures it, so only what reaches an exit or that area counts."""
    paths = function.paths
    at_exits = (state.get(abi.RETURN_ADDRESS) for state in paths.exits.values())
    saved = (value for effect in paths.effects.values() for value in effect.stored.values())
    return any(value and value.base == AFTER_MCOUNT for values in (at_exits, saved) for value in values)
