"""What each instruction does to the registers and stack slots whose content can be known."""

from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.systemz import abi
from inspector.systemz.image import SystemzImage
from inspector.systemz.instructions import Address, Flow, Instruction, Operand, register_range

# A value's base is the name of a register, for what that held on entry, or one of these:
CONSTANT = "constant"
GUARD = "stack guard"
_WORDS, _QUADS = "table of words", "table of quads"  # some entry of the jump table at `offset`
_INSIDE_TABLE = "inside table"  # the address of such an entry
AFTER_MCOUNT = "after mcount"  # what mcount leaves in %r14
_THREAD_HIGH, _THREAD_SHIFTED, _THREAD = "a0", "a0 shifted", "thread pointer"
TABLE_ENTRY_BYTES = {_WORDS: 4, _QUADS: 8}


class Value(NamedTuple):
    base: str
    offset: int = 0
    origin: frozenset[int] = frozenset()  # the addresses of the instructions that computed it

    def is_entry_value(self, register: str) -> bool:
        return self.base == register and self.offset == 0


# Registers by name; stack slots by their offset from the incoming stack pointer. What is absent is unknown.
State = dict[str | int, Value]


@dataclass(slots=True)
class Effect:
    """One instruction's part in the frame. Stack pointers are offsets from the incoming one."""

    before: int | None
    after: int | None = None
    address: Value | None = None  # of its operand in the stack
    inputs: list[Value] = field(default_factory=list)  # what it copies, compares, passes or jumps to
    stored: dict[int, Value] = field(default_factory=dict)  # by slot
    loaded: dict[str, Value] = field(default_factory=dict)  # by register, from a slot or another register
    first_copies: list[str] = field(default_factory=list)  # registers whose entry value it first puts away
    result: Value | None = None  # what it leaves in the stack pointer
    callee: str = ""


MOVES = {"lgr", "ltgr", "ldr", "ldgr", "lgdr", "vlr"}
LOADS = {"lg", "ltg", "ld", "ldy"}
STORES = {"stg", "std", "stdy"}
CONSTANT_SHIFTS = {"lghi": 0, "lgfi": 0, "llill": 0, "llilf": 0, "llilh": 16, "llihl": 32, "llihf": 32}
_FILLS_LOW_HALF = {"oilf", "oill", "iilf"}
ADDS = {"aghi", "agfi", "algfi", "agr", "algr", "ag", "alg", "aghik", "agrk", "algrk"}
SUBTRACTS = {"slgfi", "sgr", "slgr", "sg", "slg", "sgrk", "slgrk"}
_COMPARES = ("cg", "clg", "clc")
_CHANGES_MEMORY = ("st", "vst", "mv", "xc", "agsi")


def entry_state() -> State:
    return {register: Value(register) for register in abi.GENERAL_REGISTERS + abi.FLOAT_REGISTERS}


def stack_offset(value: Value | None) -> int | None:
    return value.offset if value and value.base == abi.STACK_POINTER else None


def join(known: State, other: State) -> State:
    """What holds on both of two paths."""
    joined: State = {}
    for place, value in known.items():
        second = other.get(place)
        if second is value:
            joined[place] = value
        elif second and second[:2] == value[:2]:
            joined[place] = value._replace(origin=value.origin | second.origin)
    return joined


class Evaluator:
    """Applies instructions to `state`."""

    def __init__(self, image: SystemzImage, state: State) -> None:
        self.image = image
        self.state = state

    def apply(self, instruction: Instruction) -> Effect:
        state, form = self.state, instruction.form
        effect = Effect(stack_offset(state.get(abi.STACK_POINTER)))
        results = self._results(instruction, effect)
        for register in form.written:
            state.pop(register, None)
        for register, value in results.items():
            state[register] = Value(value.base, value.offset, value.origin | {instruction.address})
        effect.after = stack_offset(state.get(abi.STACK_POINTER))
        effect.result = results.get(abi.STACK_POINTER)
        return effect

    def _results(self, instruction: Instruction, effect: Effect) -> dict[str, Value]:
        form = instruction.form
        mnemonic, operands = form.mnemonic, form.operands
        for operand in operands:
            if isinstance(operand, Address):
                address = self._address(operand)
                if stack_offset(address) is not None:
                    effect.address = address
                    break
        if form.flow is Flow.CALL:
            return self._call(instruction, effect)
        if mnemonic.startswith(_COMPARES):
            effect.inputs = [value for operand in operands[:2] if (value := self._read(operand))]
        if form.flow is not Flow.NEXT:
            if form.distance is None and operands and (destination := self._destination(instruction)):
                effect.inputs.append(destination)
        elif mnemonic in LOADS or mnemonic in MOVES or mnemonic == "lmg":
            self._load(instruction, effect)
            return effect.loaded
        elif mnemonic.startswith(_CHANGES_MEMORY):
            self._store(instruction, effect)
        elif operands and form.written and (value := self._computed(instruction)):
            return {form.written[0]: value}
        return {}

    def _destination(self, instruction: Instruction) -> Value | None:
        operand = instruction.form.operands[-1]
        if isinstance(operand, Address) and not instruction.form.mnemonic.startswith("bi"):
            return self._address(operand)
        return self._read(operand)

    def _call(self, instruction: Instruction, effect: Effect) -> dict[str, Value]:
        state, target = self.state, instruction.target
        if target is None and (value := self._destination(instruction)) and value.base == CONSTANT:
            target = value.offset
        effect.callee = self.image.name_at(target) if target is not None else ""
        if effect.callee in abi.MCOUNT_NAMES:
            slot = None if effect.before is None else state.get(effect.before + abi.MCOUNT_SLOT)
            effect.inputs = [slot] if slot else []
            return {instruction.form.written[0]: Value(AFTER_MCOUNT)}
        if effect.callee != abi.FENTRY:
            effect.inputs = [state.get(register, Value("")) for register in abi.ARGUMENT_REGISTERS[:2]]
            for register in abi.CLOBBERED_BY_CALLS:
                state.pop(register, None)
        return {}

    def _load(self, instruction: Instruction, effect: Effect) -> None:
        form = instruction.form
        source = form.operands[-1]
        for position, register in enumerate(form.written):
            if isinstance(source, Address):
                value = self._read(Address(source.displacement + 8 * position, source.registers))
            else:
                value = self._read(source)
            if value:
                effect.loaded[register] = value
                if form.mnemonic == "ldgr":
                    self._note_copy(value, effect)

    def _store(self, instruction: Instruction, effect: Effect) -> None:
        mnemonic, operands = instruction.form.mnemonic, instruction.form.operands
        values: list[Value | None] = [None]
        destination = operands[0 if mnemonic.startswith(("mv", "xc", "agsi")) else -1] if operands else 0
        if mnemonic == "stmg":
            values = [self.state.get(name) for name in register_range(str(operands[0]), str(operands[1]))]
        elif mnemonic in STORES:
            values = [self._read(operands[0])]
        elif mnemonic == "mvc" and (copied := self._read(operands[1])) and copied.base == GUARD:
            values = [copied]
        effect.inputs = [value for value in values if value]
        slot = stack_offset(self._address(destination)) if isinstance(destination, Address) else None
        if slot is None:
            return
        for position, value in enumerate(values):
            place = (slot & -8) + 8 * position
            if value:
                self._note_copy(value, effect)
                self.state[place] = effect.stored[place] = value
            else:
                self.state.pop(place, None)

    def _note_copy(self, value: Value, effect: Effect) -> None:
        if value.offset or value.base not in abi.PRESERVED_REGISTERS:
            return
        copies = (
            place
            for place, other in self.state.items()
            if other.base == value.base and not other.offset and place != abi.MCOUNT_SLOT
        )
        if all(isinstance(place, str) and place[0] == value.base[0] for place in copies):
            effect.first_copies.append(value.base)

    def _computed(self, instruction: Instruction) -> Value | None:
        mnemonic, operands = instruction.form.mnemonic, instruction.form.operands
        last = operands[-1]
        if mnemonic in ("la", "lay"):
            return self._address(last) if isinstance(last, Address) else self._read(last)
        if mnemonic in ("lgf", "agf") and (entry := self._read(last)) and entry.base == _QUADS:
            return entry._replace(base=_WORDS)
        if mnemonic in CONSTANT_SHIFTS and isinstance(last, int):
            return Value(CONSTANT, last << CONSTANT_SHIFTS[mnemonic])
        if mnemonic in ADDS or mnemonic in SUBTRACTS or mnemonic in _FILLS_LOW_HALF:
            left, right = self._read(operands[-2]), self._read(last)
            if mnemonic in SUBTRACTS:
                is_constant = right is not None and right.base == CONSTANT
                return _sum(left, right._replace(offset=-right.offset)) if right and is_constant else None
            if mnemonic not in ADDS and not (left and left.base == CONSTANT and left.offset & 0xFFFF == 0):
                return None  # or and insert add only where they fill in a constant's low half
            return self._indexed(left, right)
        if (target := instruction.target) is not None:
            address = Value(CONSTANT, target)
            return address if mnemonic == "larl" else self._fetch(address) if mnemonic == "lgrl" else None
        return self._thread_pointer(mnemonic, operands)

    def _thread_pointer(self, mnemonic: str, operands: tuple[Operand, ...]) -> Value | None:
        """It is put together from two 32-bit access registers."""
        if mnemonic == "ear" and operands[1] == "a0":
            return Value(_THREAD_HIGH)
        if mnemonic == "sllg" and (part := self._read(operands[1])) and part.base == _THREAD_HIGH:
            return part._replace(base=_THREAD_SHIFTED)
        if mnemonic == "ear" and (part := self._read(operands[0])) and part.base == _THREAD_SHIFTED:
            return part._replace(base=_THREAD)
        return None

    def _read(self, operand: Operand) -> Value | None:
        if isinstance(operand, str):
            return self.state.get(operand.replace("v", "f"))
        if isinstance(operand, int):
            return Value(CONSTANT, operand)
        address = self._address(operand)
        return self._fetch(address) if address else None

    def _fetch(self, address: Value) -> Value | None:
        if address.base == abi.STACK_POINTER:
            value = self.state.get(address.offset)
            return value._replace(origin=value.origin | address.origin) if value else None
        if address[:2] == (_THREAD, abi.STACK_GUARD_OFFSET):
            return Value(GUARD, 0, address.origin)
        if address.base == _INSIDE_TABLE:
            return address._replace(base=_QUADS)
        if address.base == CONSTANT:
            if self.image.names.get(address.offset) == abi.STACK_GUARD:
                return Value(GUARD, 0, address.origin)
            if (constant := self.image.constant_at(address.offset)) is not None:
                return Value(CONSTANT, constant, address.origin)
        return None

    def _address(self, operand: Address) -> Value | None:
        registers = operand.registers
        if not registers:
            return Value(CONSTANT, operand.displacement)
        value = self.state.get(registers[0])
        if len(registers) == 2:
            value = self._indexed(value, self.state.get(registers[1]))
        return Value(value.base, value.offset + operand.displacement, value.origin) if value else None

    def _indexed(self, left: Value | None, right: Value | None) -> Value | None:
        """A sum, which may also be a step on the way through a jump table."""
        for value, other in ((left, right), (right, left)):
            if value and value.base in TABLE_ENTRY_BYTES:
                return value
            if value and value.base == CONSTANT and not other and self.image.section_at(value.offset):
                return value._replace(base=_INSIDE_TABLE)
        return _sum(left, right)


def _sum(left: Value | None, right: Value | None) -> Value | None:
    if left is None or right is None or CONSTANT not in (left.base, right.base):
        return None
    base = right.base if left.base == CONSTANT else left.base
    return Value(base, left.offset + right.offset, left.origin | right.origin)
