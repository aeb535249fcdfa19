"""Executes a function one real instruction at a time, and keeps every state for going back."""

from collections.abc import Sequence

from msgspec import Struct

from inspector.systemz import abi
from inspector.systemz.bench import CALLER, CLOBBERED, ENTRY_STACK_POINTER, Bench
from inspector.systemz.code import Code, Function, by_name
from inspector.systemz.instructions import Flow
from inspector.systemz.prologue import Slot, frame_slots
from inspector.systemz.roles import Role

_MOST_BODY_STEPS = 200
_MOST_STEPS = 2000
_MOST_LOCAL_SLOTS = 6
_MOST_PROBE_INSTRUCTIONS = 1 << 22  # enough for a frame of 4 GiB
_TAKES_FRAME_DOWN = (
    Role.RESTORE_FLOAT,
    Role.RESTORE_REGISTERS,
    Role.RELEASE,
    Role.RETURN,
    Role.EXPOLINE_RETURN,
    Role.TAIL_CALL,
)


class Step(Struct, frozen=True, kw_only=True):
    """The state after one instruction, or after a callee. Slots are offsets from the incoming %r15."""

    text: str
    note: str
    offset: int | None = None  # of the instruction, from the start of the function
    role: Role | None = None
    faulty: bool = False
    registers: dict[str, int]
    stack: dict[int, int]
    stack_pointer: int
    written: tuple[int, ...] = ()
    read: int | None = None  # the slot from which mcount takes the caller


class Walk(Struct, frozen=True):
    steps: list[Step]  # the first is the state on entry, and the last a verdict
    slots: list[Slot]
    meanings: dict[int, str]  # of the values that have one


def walk(function: Function, arguments: Sequence[int] = abi.SAMPLE_ARGUMENTS) -> Walk:
    """Callees are not entered: mcount is shown reading its inputs, and any other returns 0."""
    stepper = _Stepper(function, arguments)
    stepper.run()
    values = {
        value for step in stepper.steps for part in (step.registers, step.stack) for value in part.values()
    }
    meanings = {value: meaning for value in values if (meaning := stepper.bench.meaning(value))}
    return Walk(stepper.steps, frame_slots(function, stepper.watched), meanings)


def walk_named(code: Code, name: str, arguments: Sequence[int]) -> Walk:
    return walk(by_name(code.functions())[name], arguments)


class _Stepper:
    def __init__(self, function: Function, arguments: Sequence[int]) -> None:
        self.bench = Bench(function, arguments)
        self.steps: list[Step] = []
        self.watched = list(function.annotation.slots)
        self._function = function
        self._purposes = function.annotation.purposes
        self._on_entry = self.bench.registers()

    def run(self) -> None:
        self._record(
            "(entry)", "The caller has put the arguments in %r2 to %r6 and the return address in %r14"
        )
        paths, body_steps, seen = self._function.paths, 0, set()
        while (at := paths.positions.get(self.bench["pc"])) is not None:
            body_steps += at not in self._purposes
            if body_steps > _MOST_BODY_STEPS or len(self.steps) > _MOST_STEPS:
                return self._skip_body("The body goes on for long")
            if at in seen and at in paths.probe_loops:
                self._finish_probe_loop(paths.probe_loops[at])
                continue
            seen.add(at)
            if not self._execute(at):
                text = self._function.text(self._function.instructions[at])
                return self._skip_body(f"{text} needs memory or a CPU feature that the stepper lacks")
            if at in paths.exits and self._has_left(at):
                return self._judge(at)
            if self._function.instructions[at].form.flow is Flow.CALL and not self._step_over(at):
                return self._skip_body("That call does not return")
        return self._skip_body("The body has left the function")

    def _has_left(self, at: int) -> bool:
        instruction = self._function.instructions[at]
        return (
            instruction.form.flow is Flow.JUMP or self.bench["pc"] != instruction.address + instruction.size
        )

    def _execute(self, at: int) -> bool:
        instruction = self._function.instructions[at]
        self.bench["pc"] = instruction.address
        if not self.bench.run():
            return False
        self._follow_detour(at)
        room = len(self._function.annotation.slots) + _MOST_LOCAL_SLOTS - len(self.watched)
        new_slots = [slot for slot in dict.fromkeys(self.bench.written) if slot not in self.watched]
        self.watched += new_slots[:room]
        role, note = self._purposes.get(at, (None, ""))
        self._record(
            self._function.text(instruction), note, role, instruction.address - self._function.address
        )
        return True

    def _follow_detour(self, at: int) -> None:
        """An expoline's thunk and __morestack are not entered, and may not even be in this file."""
        bench, detours, instruction = (
            self.bench,
            self._function.paths.detours,
            self._function.instructions[at],
        )
        if at in detours.split_stack_check:
            bench["pc"] = instruction.address + instruction.size
        elif at in detours.expolines and bench["pc"] == instruction.target:
            bench["pc"] = bench[str(detours.expolines[at].operands[-1])]

    def _record(
        self,
        text: str,
        note: str,
        role: Role | None = None,
        offset: int | None = None,
        *,
        faulty: bool = False,
        read: int | None = None,
    ) -> None:
        bench = self.bench
        self.steps.append(
            Step(
                text=text,
                note=note,
                offset=offset,
                role=role,
                faulty=faulty,
                registers=bench.registers(),
                stack={slot: bench.slot(slot) for slot in self.watched},
                stack_pointer=bench[abi.STACK_POINTER] - ENTRY_STACK_POINTER,
                written=() if offset is None else tuple(dict.fromkeys(bench.written)),
                read=read,
            )
        )

    def _finish_probe_loop(self, last: int) -> None:
        instruction, before = self._function.instructions[last], self.bench[abi.STACK_POINTER]
        self.bench.run(_MOST_PROBE_INSTRUCTIONS, until=instruction.address + instruction.size)
        lowered = before - self.bench[abi.STACK_POINTER]
        self._record("(the rest of the loop)", f"Lowers and probes {lowered:,} bytes more", Role.PROBE)

    def _step_over(self, at: int) -> bool:
        """Does to the registers what the callee would."""
        bench, effects = self.bench, self._function.paths.effects
        call, role = self._function.instructions[at], self.steps[-1].role
        callee = effects[at].callee if at in effects else ""
        if (
            at not in effects
            or at + 1 not in effects
            or effects[at + 1].before not in (None, effects[at].before)
        ):
            return False
        bench["pc"] = call.address + call.size
        if callee in abi.MCOUNT_NAMES:
            slot = bench[abi.STACK_POINTER] - ENTRY_STACK_POINTER + abi.MCOUNT_SLOT
            self._record_profiler(callee, role, "8(%r15)", bench.slot(slot), slot)
        elif callee == abi.FENTRY:
            self._record_profiler(callee, role, "%r14", bench[abi.RETURN_ADDRESS], None)
        else:
            for register in abi.CLOBBERED_BY_CALLS:
                bench[register] = CLOBBERED
            note = "May overwrite %r0 to %r5 and %f0 to %f7"
            if role is None:
                bench["r2"] = bench["f0"] = 0
                note += "; taken to return 0"
            has_no_frame = bench[abi.STACK_POINTER] == ENTRY_STACK_POINTER
            if has_no_frame:
                note += ". Nothing has saved the arguments or the return address"
            self._record(f"(in {callee or 'the callee'})", note, role, faulty=has_no_frame)
        return True

    def _record_profiler(
        self, callee: str, role: Role | None, place: str, caller: int, slot: int | None
    ) -> None:
        note = f"Reads the caller from {place}: {caller:#x}, {self.bench.meaning(caller) or 'not an address'}"
        self._record(f"(in {callee})", note, role, faulty=caller != CALLER, read=slot)

    def _skip_body(self, reason: str) -> None:
        """Goes on at the fullest epilogue that fits the frame as it is now."""
        effects, here = self._function.paths.effects, self.steps[-1].stack_pointer
        epilogues = [
            epilogue
            for epilogue in map(self._epilogue, self._function.paths.exits)
            if epilogue and effects[epilogue[0]].before in (here, None)
        ]
        self._record("(the rest of the body)", f"{reason}, so the rest is skipped")
        epilogue = max(epilogues, key=len, default=[])
        if epilogue and all(self._execute(at) for at in epilogue) and not self._damage():
            self._judge(epilogue[-1])

    def _epilogue(self, exit_at: int) -> list[int]:
        instructions = self._function.instructions
        if instructions[exit_at].form.flow is not Flow.JUMP:
            return []
        start = exit_at
        while start > 0 and instructions[start - 1].form.flow is Flow.NEXT:
            start -= 1
        block = range(start, exit_at + 1)
        return [at for at in block if at in self._purposes and self._purposes[at].role in _TAKES_FRAME_DOWN]

    def _damage(self) -> list[str]:
        lost = (name for name in abi.PRESERVED_REGISTERS if self.bench[name] != self._on_entry[name])
        return [f"%{name}" for name in lost if name != abi.RETURN_ADDRESS]

    def _judge(self, exit_at: int) -> None:
        bench = self.bench
        is_return = exit_at in self._purposes and self._purposes[exit_at].role.is_return
        if not is_return and exit_at not in self._purposes:
            return self._skip_body("The body jumps away")
        destination = bench["pc" if is_return else abi.RETURN_ADDRESS]
        faults = [f"{', '.join(lost)} not restored"] if (lost := self._damage()) else []
        if destination != CALLER:
            faults.append(
                f"returns to {bench.meaning(destination) or hex(destination)}, and not to its caller"
            )
        if bench["r2"] == CLOBBERED and any(step.faulty for step in self.steps):
            faults.append(f"%r2 was {self._on_entry['r2']} and is now garbage")
        intact = "The return address, %r15 and every callee-saved register are as the caller left them"
        return self._record(
            "(exit)", "Wrong: " + "; ".join(faults) if faults else intact, faulty=bool(faults)
        )
