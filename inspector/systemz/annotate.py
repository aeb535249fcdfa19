"""Gives each instruction that builds or takes down a frame its role, by what it does to known values."""

from typing import NamedTuple

from inspector.systemz import abi
from inspector.systemz.flow import Paths
from inspector.systemz.image import SystemzImage
from inspector.systemz.instructions import Flow
from inspector.systemz.roles import Role
from inspector.systemz.values import AFTER_MCOUNT, CONSTANT, GUARD, Effect, Value, stack_offset

_NOP_MCOUNT_BYTES = 6
_MCOUNT_SEQUENCE_BYTES = 18  # what GCC's -mnop-mcount leaves without -mfentry
_PREPARES = {
    Role.ALLOCATE: "Loads the size of the frame",
    Role.PROBE: "Works out where the probe loop ends",
    Role.BACKCHAIN: "Keeps the caller's stack pointer for the backchain",
    Role.PROTECTOR_SET: "Fetches the stack guard, or the address of its slot",
    Role.PROTECTOR_CHECK: "Fetches the stack guard, or its copy in the frame",
    Role.ENTRY_HOOK: "Loads an argument of the entry hook",
    Role.EXIT_HOOK: "Loads an argument of the exit hook",
    Role.RELEASE: "Loads the size of the frame",
    Role.RETURN: "Fetches the return address",
    Role.EXPOLINE_RETURN: "Fetches the return address",
}
_PREPARES_EXIT = {
    Role.EXIT_HOOK: "Keeps an argument for the exit hook",
    Role.RELEASE: "Points at the literal pool, which holds the size of the frame",
}
_PREPARES_ADDRESS = "Works out the address of the save slots"
_IN_A_SLED = ("Leaves room for XRay's patch", "Loads the function's number, which XRay fills in")
_IN_A_SPLIT_STACK_CHECK = {
    "ear": "Fetches the thread pointer",
    "sllg": "Fetches the thread pointer",
    "lg": "Loads the limit of this stack segment",
    "cg": "Compares %r15 with the limit of this stack segment",
    "cgr": "Compares %r15 with the room that the frame needs",
    "larl": "Points at the frame's size and the place to go on at",
    "jg": f"Jumps to {abi.MORESTACK}, which runs the rest on a new segment",
    "jgl": f"If the frame does not fit, has {abi.MORESTACK} run the rest on a new segment",
}


class Purpose(NamedTuple):
    role: Role
    explanation: str


class Annotation:
    """Positions are those of `Paths.instructions`; slots are offsets from the incoming stack pointer."""

    def __init__(self, image: SystemzImage, paths: Paths) -> None:
        self.purposes: dict[int, Purpose] = {}
        self.slots: dict[int, tuple[Role, str]] = {}  # with the register that each holds, if any
        self.frame_bytes = 0
        self.is_dynamic = False
        self._image = image
        self._paths = paths
        self._needs: list[tuple[int, Role, Value]] = []
        self._has_frame_pointer = False
        self._mark_entry_padding()
        self._mark_detours()
        self._mark_probe_loops()
        for at, effect in sorted(paths.effects.items()):
            self._mark(at, effect)
        for state in paths.exits.values():
            for register in abi.PRESERVED_REGISTERS:
                if (value := state.get(register)) and value.is_entry_value(register):
                    self._mark_restores(register, value)
        for at in paths.exits:
            self._mark_exit(at)
        self._mark_helpers()

    def _mark_helpers(self) -> None:
        instructions = self._paths.instructions
        calls = [at for at, instruction in enumerate(instructions) if instruction.form.flow is Flow.CALL]
        first_call = next((at for at in calls if at not in self.purposes), -1)
        for user, role, value in sorted(self._needs, key=lambda need: need[1].in_epilogue):
            for at in self._origin(value):
                explanation = _PREPARES.get(role, _PREPARES_ADDRESS)
                if role.in_epilogue and at < first_call < user:
                    self._give(at, Role.PREPARE_EXIT, _PREPARES_EXIT.get(role, explanation))
                else:
                    self._give(at, role, explanation)

    def _give(self, at: int, role: Role, explanation: str, *needs: Value | None) -> None:
        """The instructions that computed `needs` get the role too, if they turn out to have no other."""
        if at not in self.purposes:
            self.purposes[at] = Purpose(role, explanation)
            self._needs += [(at, role, value) for value in needs if value]

    def _origin(self, value: Value) -> list[int]:
        return [self._paths.positions[address] for address in value.origin]

    def _recorded(self, at: int) -> str:
        listed = self._paths.instructions[at].address in self._image.recorded_sites
        return "; the site is listed in __mcount_loc" if listed else ""

    def _mark_entry_padding(self) -> None:
        padding = []
        for instruction in self._paths.instructions:
            if instruction.form.flow is not Flow.NOP:
                break
            padding.append(instruction.size)
        is_mcount = sum(padding) in (_NOP_MCOUNT_BYTES, _MCOUNT_SEQUENCE_BYTES) and min(padding) == 6
        for at in range(len(padding)):
            if is_mcount:
                self._give(at, Role.MCOUNT_NOP, f"Holds the place of the profiling call{self._recorded(at)}")
            else:
                self._give(at, Role.PATCH_SPACE, "Leaves room for a patch at run time")

    def _mark_detours(self) -> None:
        instructions, detours = self._paths.instructions, self._paths.detours
        for at in detours.split_stack_check:
            explanation = _IN_A_SPLIT_STACK_CHECK.get(instructions[at].form.mnemonic, "Adds the frame's size")
            self._give(at, Role.SPLIT_STACK, explanation)
        for first, *inner, last in detours.sleds:
            is_entry = instructions[last].form.flow is Flow.CALL
            role = Role.XRAY_ENTRY if is_entry else Role.XRAY_EXIT
            if is_entry:
                self._give(first, role, "Skips the sled, until XRay patches it at run time")
            else:
                self._give(first, Role.RETURN, "Returns to the caller, until XRay patches it at run time")
            for at, explanation in zip(inner, _IN_A_SLED, strict=True):
                self._give(at, role, explanation)
            action = "calls" if is_entry else "returns through"
            self._give(last, role, f"Once patched, {action} XRay's handler")

    def _mark_probe_loops(self) -> None:
        for start, end in self._paths.probe_loops.items():
            effects = self._paths.effects
            for at in range(start, end + 1):
                if self._paths.instructions[at].form.operands[:1] == ("r15",) and effects[at].inputs:
                    self._give(
                        at, Role.PROBE, "Repeats until %r15 is at the loop's bound", effects[at].inputs[1]
                    )
            self._give(end, Role.PROBE, "Repeats until %r15 is at the loop's bound")

    def _mark(self, at: int, effect: Effect) -> None:
        form = self._paths.instructions[at].form
        if at in self._paths.probe_loops.values():
            if not self._has_frame_pointer:
                self.frame_bytes = max(self.frame_bytes, -(effect.after or 0))
        elif form.flow is Flow.CALL:
            self._mark_call(at, effect)
        elif effect.stored or effect.first_copies:
            self._mark_store(at, effect)
        elif any(value.base == GUARD for value in effect.inputs):
            self._mark_guard_check(at, effect)
        elif abi.STACK_POINTER in form.written:
            self._mark_stack_pointer(at, effect)
        elif form.mnemonic == "cg" and effect.address and self._role(at - 1) is Role.ALLOCATE:
            if effect.address.offset < (self._paths.effects[at - 1].before or 0):
                self._give(
                    at, Role.PROBE, "Touches the new part of the stack, so as not to jump a guard page"
                )
        elif form.mnemonic == "tmll" and form.operands[0] == abi.STACK_POINTER and effect.before == 0:
            self._give(at, Role.STACK_LIMIT, "Tests whether the frame would reach the stack's guard")
            self._give(at + 1, Role.STACK_LIMIT, "Traps if it would")
        elif self._is_mcount_reload(at, effect):
            self._give(at, Role.MCOUNT_RELOAD, "Reloads the return address, which the call overwrote")
        elif form.operands == (abi.FRAME_POINTER, abi.STACK_POINTER) and self._sets_frame_pointer(at):
            self._has_frame_pointer = True
            self._give(at, Role.FRAME_POINTER, "Makes %r11 the frame pointer")

    def _role(self, at: int) -> Role | None:
        return self.purposes[at].role if at in self.purposes else None

    def _is_mcount_reload(self, at: int, effect: Effect) -> bool:
        is_reload = self._paths.instructions[at].form.written == (abi.RETURN_ADDRESS,) and effect.before == 0
        return is_reload and effect.address is not None and self._role(at - 1) is Role.MCOUNT_CALL

    def _sets_frame_pointer(self, at: int) -> bool:
        return not self._has_frame_pointer and self._paths.effects[at].before is not None

    def _mark_call(self, at: int, effect: Effect) -> None:
        callee = effect.callee
        own_address = (CONSTANT, self._paths.instructions[0].address)
        if callee in abi.MCOUNT_NAMES:
            explanation = f"Calls {callee}, which reads the caller from 8(%r15) and this function from %r14"
            self._give(at, Role.MCOUNT_CALL, explanation + self._recorded(at))
            if effect.before is not None:
                self.slots.setdefault(effect.before + abi.MCOUNT_SLOT, (Role.MCOUNT_CALL, ""))
        elif callee == abi.FENTRY:
            explanation = f"Calls {callee} through %r0, so that %r14 still holds the return address"
            self._give(at, Role.FENTRY_CALL, explanation + self._recorded(at))
        elif callee == abi.STACK_CHECK_FAILED:
            self._give(at, Role.PROTECTOR_CHECK, "Aborts: something has overwritten the guard")
        elif callee in abi.ENTRY_HOOKS or callee in abi.EXIT_HOOKS:
            arguments = effect.inputs[: abi.HOOK_ARGUMENTS.get(callee, 0)]
            # A hook that names another function came here with that function's inlined body.
            if len(arguments) < 2 or arguments[0].base != CONSTANT or arguments[0][:2] == own_address:
                role = Role.ENTRY_HOOK if callee in abi.ENTRY_HOOKS else Role.EXIT_HOOK
                self._give(at, role, f"Calls {callee}", *arguments)

    def _mark_store(self, at: int, effect: Effect) -> None:
        mnemonic = self._paths.instructions[at].form.mnemonic
        if mnemonic == "ldgr":
            (register,) = effect.first_copies
            if register != "r6" or self._is_restored(register):
                holder = next(iter(effect.loaded))
                self._give(at, Role.SAVE_REGISTERS, f"Saves %{register} in %{holder}, with no use of memory")
            return
        saved = {
            slot: value.base
            for slot, value in effect.stored.items()
            if value.base in effect.first_copies and self._is_save(slot, value.base, mnemonic)
        }
        variadic = {
            slot: value.base
            for slot, value in effect.stored.items()
            if not value.offset
            and value.base in abi.ARGUMENT_SLOTS
            # GCC's packed stack puts them wherever the saved registers start.
            and (slot in abi.ARGUMENT_SLOTS[value.base] or (saved and mnemonic == "stmg"))
        }
        self.slots |= {slot: (Role.SAVE_VARARGS, register) for slot, register in variadic.items()}
        slot, value = next(iter(effect.stored.items()))
        if len(effect.stored) == 1 and self._mark_special_store(at, effect, slot, value):
            return
        if saved:
            role = Role.SAVE_FLOAT if mnemonic.startswith("std") else Role.SAVE_REGISTERS
            self.slots |= {slot: (role, register) for slot, register in saved.items()}
            where = "the caller's save area" if slot >= 0 else "the frame"
            also = f", and the arguments in {_span(variadic)} for va_arg" if variadic else ""
            self._give(at, role, f"Saves {_span(saved)} in {where}{also}", effect.address)
        elif variadic:
            self._give(at, Role.SAVE_VARARGS, f"Saves {_span(variadic)} where va_arg looks", effect.address)

    def _is_save(self, slot: int, register: str, mnemonic: str) -> bool:
        """%r6 is also an argument, and %r15 also an address, which the body may store anywhere."""
        if register in ("r6", abi.STACK_POINTER):
            return 16 <= slot < abi.SAVE_AREA_BYTES and (mnemonic == "stmg" or self._is_restored(register))
        return True

    def _is_restored(self, register: str) -> bool:
        return any(
            (value := effect.loaded.get(register)) and value.is_entry_value(register)
            for effect in self._paths.effects.values()
        )

    def _mark_special_store(self, at: int, effect: Effect, slot: int, value: Value) -> bool:
        in_frame = None if effect.before is None else slot - effect.before
        if value.is_entry_value(abi.RETURN_ADDRESS) and in_frame == abi.MCOUNT_SLOT:
            role, explanation = Role.MCOUNT_SAVE, "Puts the return address at 8(%r15), where mcount looks"
        elif stack_offset(value) == 0 and effect.before and in_frame in abi.BACKCHAIN_SLOTS:
            role, explanation = Role.BACKCHAIN, "Stores the caller's stack pointer, for stack walkers"
        elif value.base == GUARD and all(role is not Role.PROTECTOR_SET for role, _ in self.slots.values()):
            role, explanation = Role.PROTECTOR_SET, "Copies the stack guard into the frame, above the buffers"
        else:
            return False
        self.slots[slot] = (role, "")
        self._give(at, role, explanation, value, effect.address)
        return True

    def _mark_guard_check(self, at: int, effect: Effect) -> None:
        self._give(at, Role.PROTECTOR_CHECK, "Compares the frame's guard with the original", *effect.inputs)
        for later in range(at, len(self._paths.instructions)):
            if self._paths.instructions[later].form.flow is not Flow.NEXT:
                self._give(later, Role.PROTECTOR_CHECK, "Branches on whether the guard is intact")
                return

    def _mark_stack_pointer(self, at: int, effect: Effect) -> None:
        before, after = effect.before, effect.after
        if self._paths.instructions[at].form.mnemonic in ("lmg", "lgdr", "lg") and after == 0:
            return  # restored with the other registers
        result = effect.result
        if after is None or (self._has_frame_pointer and after < -self.frame_bytes):
            self.is_dynamic = True
        elif before is not None and after < before:
            self.frame_bytes = max(self.frame_bytes, -after)
            self._give(at, Role.ALLOCATE, f"Lowers the stack pointer by {before - after:,} bytes", result)
        elif at - 1 in self._paths.probe_loops.values():
            self._give(at, Role.PROBE, "Sets the stack pointer to the loop's bound")
        elif after < 0 and self._role(at - 1) is Role.PROBE and not self._has_frame_pointer:
            self.frame_bytes = -after  # GCC's -fstack-check goes beyond the frame to probe, and comes back
            self._give(at, Role.PROBE, "Raises the stack pointer again after the probe")
        elif after > -self.frame_bytes:
            raised = after - (-self.frame_bytes if before is None else before)
            self._give(at, Role.RELEASE, f"Raises the stack pointer by {raised:,} bytes", result)

    def _mark_exit(self, at: int) -> None:
        instruction, effect = self._paths.instructions[at], self._paths.effects[at]
        if effect.before not in (0, None):
            return  # with its frame still there: a jump to the function's cold part, or a computed goto
        condition = ", if the condition holds" if instruction.form.flow is Flow.BRANCH else ""
        way = " through an expoline" * (at in self._paths.detours.expolines)
        destination = effect.inputs[-1] if effect.inputs and instruction.target is None else None
        through_r14 = abi.RETURN_ADDRESS in instruction.form.spelling.rpartition(",")[2]
        if through_r14 or (destination and destination.base in (abi.RETURN_ADDRESS, AFTER_MCOUNT)):
            role = Role.EXPOLINE_RETURN if way else Role.RETURN
            self._give(at, role, f"Returns to the caller{way}{condition}", destination)
        elif effect.before == 0:
            callee = self._image.name_at(instruction.target or -1) or "another function"
            self._give(
                at, Role.TAIL_CALL, f"Jumps{way} to {callee}, which returns to this one's caller{condition}"
            )

    def _mark_restores(self, register: str, value: Value) -> None:
        for at in self._origin(value):
            effect = self._paths.effects[at]
            loaded = effect.loaded.get(register)
            if at in self.purposes or not loaded or not loaded.is_entry_value(register):
                continue
            role = Role.RESTORE_FLOAT if register[0] == "f" else Role.RESTORE_REGISTERS
            frees = abi.STACK_POINTER in effect.loaded and effect.before != 0
            names = _span(dict(enumerate(self._paths.instructions[at].form.written)))
            self._give(at, role, f"Restores {names}{', which frees the frame' * frees}", effect.address)


def _span(registers: dict[int, str]) -> str:
    first, *rest = registers.values()
    return f"%{first} to %{rest[-1]}" if rest else f"%{first}"
