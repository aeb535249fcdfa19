"""s390x instructions as steps."""

from functools import lru_cache

from inspector.analysis.frames import steps as do
from inspector.analysis.frames.steps import NONE, SCRATCH, STACK_POINTER, InstructionSet, Step, Steps
from inspector.systemz import abi, instructions
from inspector.systemz.detours import inline_expolines
from inspector.systemz.instructions import Address, Flow, Form, Instruction, Operand, register_range
from inspector.systemz.values import ADDS, CONSTANT_SHIFTS, LOADS, MOVES, STORES, SUBTRACTS

_NOT_NEGATIVE = (("cijh", (-1,)), ("cgijh", (-1,)), ("cijhe", (0,)), ("cgijhe", (0,)))
_ADDS_TABLE_ENTRY = ("agr", "ag", "agf", "agfr", "agrk", "algr")


def decode(code: bytes, address: int) -> tuple[list[int], list[Steps]]:
    decoded = instructions.decode(code, address)
    steps: list[Steps] = []
    hidden_jumps = inline_expolines(decoded)
    for index, (at, _, written) in enumerate(decoded):
        form = hidden_jumps.get(index, written)
        if form.distance is not None:
            steps.append(_relative(form, at + form.distance))
        elif form.flow is Flow.JUMP and _is_switch(form, decoded[max(index - 8, 0) : index]):
            steps.append(do.THROUGH_A_TABLE)
        else:
            steps.append(_steps(form))
    return [instruction.address for instruction in decoded], steps


def _is_switch(form: Form, before: list[Instruction]) -> bool:
    """A table's entry is added to the table's address; a tail call never adds."""
    place = form.operands[-1]
    if isinstance(place, Address):
        return len(place.registers) == 2 and form.mnemonic != "bi"
    last = next((each.form for each in reversed(before) if place in each.form.written), None)
    return last is not None and last.mnemonic in _ADDS_TABLE_ENTRY and place != abi.RETURN_ADDRESS


def _relative(form: Form, target: int) -> Steps:
    if form.flow is Flow.CALL:
        return (Step(do.CALL, NONE, NONE, target),)
    if form.flow in (Flow.JUMP, Flow.BRANCH):
        is_sign_test = (form.mnemonic, form.operands[1:2]) in _NOT_NEGATIVE
        is_usual = is_sign_test or form.mnemonic.endswith(("jne", "jlh"))
        return _with_flow(form, Step(do.GO, do.USUALLY if is_usual else NONE, NONE, target))
    if form.mnemonic in ("larl", "lgrl"):
        kind = do.ADD if form.mnemonic == "larl" else do.LOAD
        return (Step(kind, _name(form.operands[0]), NONE, target, is_relative=True),)
    if form.mnemonic.startswith("st"):
        is_word = form.mnemonic == "stgrl"
        return (Step(do.STORE if is_word else do.TOUCH, _name(form.operands[0]), NONE, target),)
    return _forgotten(form)


@lru_cache(1 << 16)
def _steps(form: Form) -> Steps:
    if form.flow is Flow.NOP:
        return ()
    if form.flow is not Flow.NEXT:
        return _transfer(form)
    if form.mnemonic == "svc":
        return (
            Step(do.ADD, SCRATCH, NONE if form.operands[0] else "r1", _number(form.operands[0])),
            Step(do.SYSTEM_CALL, NONE, SCRATCH),
        )
    if known := _probe(form) or _copy(form) or _arithmetic(form):
        return known
    touches = (_at(do.TOUCH, NONE, place) for place in form.operands if isinstance(place, Address))
    return *touches, *_forgotten(form)


def _transfer(form: Form) -> Steps:
    place = next((each for each in reversed(form.operands) if isinstance(each, Address)), form.operands[-1])
    place = place if isinstance(place, Address) else Address(0, (str(place),))
    if form.mnemonic.startswith("bi"):
        return _at(do.LOAD, SCRATCH, place), *_with_flow(form, Step(do.GO, NONE, SCRATCH))
    if form.flow is Flow.CALL:
        return (_at(do.CALL, NONE, place),)
    return _with_flow(
        form, Step(do.RETURN) if place.registers == (abi.RETURN_ADDRESS,) else _at(do.GO, NONE, place)
    )


def _with_flow(form: Form, step: Step) -> Steps:
    return *_probe(form), *_forgotten(form), step, *([Step(do.END)] if form.flow is Flow.JUMP else [])


def _probe(form: Form) -> Steps:
    if form.mnemonic.startswith(("cgr", "clgr")) and form.operands[0] == abi.STACK_POINTER:
        return (Step(do.PROBE, NONE, _name(form.operands[1])),)
    return ()


def _copy(form: Form) -> Steps:
    mnemonic, operands = form.mnemonic, form.operands
    if mnemonic in MOVES:
        return (Step(do.ADD, _name(operands[0]), _name(operands[1])),)
    if mnemonic.startswith(("locgr", "selgr")):
        sources = operands[:2] if mnemonic.startswith("locgr") else operands[1:3]
        return do.either(_name(operands[0]), *map(_name, sources))
    if mnemonic in ("mvghi", "mvhi") and isinstance(operands[0], Address):
        return (_at(do.STORE, NONE, operands[0]),)
    if not operands or not isinstance(place := operands[-1], Address):
        return ()
    if mnemonic in LOADS or mnemonic in STORES:
        return (_at(do.LOAD if mnemonic in LOADS else do.STORE, _name(operands[0]), place),)
    if mnemonic not in ("lmg", "stmg"):
        return ()
    kind = do.LOAD if mnemonic == "lmg" else do.STORE
    registers = register_range(str(operands[0]), str(operands[1]))
    each = (Step(kind, _name(name), SCRATCH, 8 * position) for position, name in enumerate(registers))
    return _at(do.ADD, SCRATCH, place), *each


def _arithmetic(form: Form) -> Steps:
    mnemonic, operands = form.mnemonic, form.operands
    if len(operands) < 2:
        return ()
    result, last = _name(operands[0]), operands[-1]
    if mnemonic in ("la", "lay") and isinstance(last, Address):
        return (_at(do.ADD, result, last),)
    if mnemonic in CONSTANT_SHIFTS and isinstance(last, int):
        return (Step(do.ADD, result, NONE, last << CONSTANT_SHIFTS[mnemonic]),)
    if mnemonic == "nill" and isinstance(last, int) and (0x10000 - last).bit_count() == 1:
        return (Step(do.ALIGN, result, result, 0x10000 - last),)
    if mnemonic not in SUBTRACTS and mnemonic not in ADDS:
        return ()
    first, is_sum = _name(operands[-2]), mnemonic not in SUBTRACTS
    if isinstance(last, int):
        return (Step(do.ADD, result, first, last if is_sum else -last),)
    fetch = [_at(do.LOAD, SCRATCH, last)] if isinstance(last, Address) else []
    second = SCRATCH if fetch else _name(last)
    return *fetch, Step(do.ADD if is_sum else do.SUBTRACT, result, first, 0, second)


def _forgotten(form: Form) -> Steps:
    return tuple(Step(do.FORGET, _name(register)) for register in form.written)


def _at(kind: int, register: str, place: Address) -> Step:
    *index, base = map(_name, place.registers or (NONE,))
    return Step(kind, register, base, place.displacement, index[0] if index else NONE)


def _name(register: Operand) -> str:
    return STACK_POINTER if register == abi.STACK_POINTER else str(register).replace("v", "f")


def _number(operand: Operand) -> int:
    return operand if isinstance(operand, int) else 0


S390X = InstructionSet(
    decode,
    arguments=abi.ARGUMENT_REGISTERS,
    preserved=frozenset(map(_name, abi.PRESERVED_REGISTERS)),
    frame_pointer=abi.FRAME_POINTER,
    dwarf_registers={11: abi.FRAME_POINTER, 15: STACK_POINTER},
    exit_calls=frozenset({1, 248}),
    alignment=8,
    save_area_bytes=abi.SAVE_AREA_BYTES,
)
