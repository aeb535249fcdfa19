"""Which memory a pointer may lead to, and which memory a function reads and writes, in unoptimised IR.

Memory is named by an access path of limited length. All elements of an array are one place.
Two parameters or globals are taken to lead to different memory.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from inspector.ir.instructions import CALLS, Call, Instruction, parse_call
from inspector.ir.module import Function, Module
from inspector.ir.syntax import GLOBAL, LOCAL
from inspector.library_calls.table import library_call
from inspector.passes.captures import pointer_sources
from inspector.passes.race_probes.constructs import Role, Roles
from inspector.passes.race_probes.locals import Locals

# An alloca, parameter, global or call's result, and the members within it, as in ("%p", "2/0/"). Each further
# item follows the pointer that is stored there, and names members again.
Place = tuple[str, ...]

COPIES = re.compile(r"llvm\.mem(?:cpy|move)")
DEEPEST_CALL = 32

_MEMBER = re.compile(r"(?:\w+ )*[%{].*, ptr [^,]+, i\d+ [^,]+, i32 (\d+)(?:, i\d+ [^,]+)*")
_ALLOCATORS = re.compile(r"(?:m|c|re|aligned_)alloc$|_Zn[aw]|omp_\w*alloc$|__kmpc_\w*alloc$")
_WITHOUT_ACCESSES = re.compile(
    r"llvm\.(?!mem|.*(?:store|scatter))|__kmpc_|GOMP_|__inspector_|__tsan_|omp_get_"
)
_INTERPOSABLE = re.compile(r"\b(?:weak|linkonce) ")
_MOST_POINTERS = 4
_LONGEST_MEMBERS = 12


def overlap(first: Place, second: Place) -> bool:
    return (
        first[0] == second[0]
        and len(first) == len(second)
        and all(a.startswith(b) or b.startswith(a) for a, b in zip(first[1:], second[1:], strict=True))
    )


def member(place: Place, members: str) -> Place:
    return place if len(place[-1]) > _LONGEST_MEMBERS else (*place[:-1], place[-1] + members)


def pointer_arguments(call: Call) -> list[str]:
    return [argument.value for argument in call.arguments if argument.type == "ptr"]


class ModulePlaces:
    """Works each function out when it is first asked for."""

    def __init__(self, module: Module) -> None:
        self.module, self.roles = module, Roles(module)
        self._known: dict[str, Places] = {}
        self._depth = 0

    def of(self, function: Function) -> "Places":
        """Within a recursion, it is not complete yet."""
        if function.name not in self._known:
            places = self._known[function.name] = Places(function, self)
            self._depth += 1
            places.solve()
            self._depth -= 1
        return self._known[function.name]

    def callee(self, call: Call) -> Function | None:
        """None unless this module has the code that will run."""
        function = self.module.function(call.callee)
        if not (function and function.is_definition) or "naked" in function.attributes:
            return None
        is_librarys = function.is_available_externally and library_call(function.name)
        is_too_deep = self._depth > DEEPEST_CALL and function.name not in self._known
        return None if is_librarys or is_too_deep or _INTERPOSABLE.search(function.head) else function

    def is_runtimes(self, call: Call) -> bool:
        """It touches none of the program's memory, or does so as another logical thread."""
        return bool(_WITHOUT_ACCESSES.match(call.callee)) or self.roles.of(call.callee) is Role.TASK


class Places:
    """For one function."""

    def __init__(self, function: Function, module: ModulePlaces) -> None:
        self.function, self.stack, self._module = function, Locals(function), module
        self.positions = {parameter.value: position for position, parameter in enumerate(function.parameters)}
        self.returned: set[Place] = set()
        self._targets: dict[str, set[Place]] = {name: {(name, "")} for name in self.positions}
        self._stored = defaultdict[str, dict[Place, set[Place]]](dict)  # the pointers in each place, by root
        self._copied = defaultdict[str, set[tuple[Place, Place]]](set)  # to, and from
        self._own: set[str] = set()
        self._effects: tuple[set[Place], set[Place]] | None = None
        self._calls_unknown = False
        self._size = 0

    def of(self, pointer: str) -> set[Place]:
        if pointer.startswith("%"):
            return self._targets.get(pointer) or set()
        return {(name, "") for name in GLOBAL.findall(pointer)[:1]}

    def is_own(self, place: Place) -> bool:
        """Whether this call of the function made the memory."""
        return place[0] in self._own

    def is_callers(self, place: Place) -> bool:
        return place[0] in self.positions or place[0].startswith("@")

    def seen_by_caller(self, place: Place, callee: "Places", call: Call) -> set[Place]:
        """Asked of the caller, for one of the callee's places."""
        if place[0] in callee.positions:
            given = call.arguments[callee.positions[place[0]] :][:1]
            found = {member(each, place[1]) for argument in given for each in self.of(argument.value)}
        else:
            found = {place[:2]} if place[0].startswith("@") else set()
        for members in place[2:]:
            found = {member(each, members) for each in self._loaded(found)}
        return found

    @property
    def touched(self) -> set[Place]:
        """What it may read or write of its callers' memory, itself or in the functions that it calls."""
        return self._find_effects()[0]

    @property
    def written(self) -> set[Place]:
        return self._find_effects()[1]

    @property
    def calls_unknown(self) -> bool:
        self._find_effects()
        return self._calls_unknown

    def written_by(self, instruction: Instruction) -> Iterator[Place]:
        if instruction.access and instruction.opcode != "load":
            yield from self.of(instruction.access.pointer)
        elif instruction.opcode in CALLS and not self._module.is_runtimes(call := parse_call(instruction)):
            if callee := self._module.callee(call):
                inner = self._module.of(callee)
                for place in [*inner.written]:
                    yield from self.seen_by_caller(place, inner, call)
            elif not (known := library_call(call.callee)) or known.writes:
                given = pointer_arguments(call)
                yield from self._of_all(given[:1] if call.callee.startswith("llvm.mem") else given)

    def solve(self) -> None:
        known = -1
        while known < (known := self._size):
            for instruction in self._with_pointers:
                self._follow(instruction)

    @cached_property
    def _with_pointers(self) -> list[Instruction]:
        return [
            each
            for each in self.function.instructions
            if (
                each.access.type == "ptr"
                if each.access
                else "ptr" in each.operands or each.opcode == "alloca"
            )
        ]

    def _of_all(self, pointers: Iterable[str]) -> set[Place]:
        return {place for pointer in pointers for place in self.of(pointer)}

    def _grow(self, known: set[Place], found: set[Place]) -> None:
        self._size += len(found - known)
        known |= found

    def _follow(self, instruction: Instruction) -> None:
        result, access, opcode = instruction.result or "", instruction.access, instruction.opcode
        found: set[Place] = set()
        if opcode == "alloca":
            self._own.add(result)
            found = {(result, "")}
        elif access and opcode == "store":
            for place in [*self.of(access.pointer)]:
                self._grow(self._stored[place[0]].setdefault(place, set()), self.of(access.value))
        elif access:
            found = self._loaded(self.of(access.pointer))
        elif opcode in CALLS:
            found = self._called(result, parse_call(instruction))
        elif opcode == "ret":
            self.returned |= self._of_all(LOCAL.findall(instruction.operands))
        elif opcode == "inttoptr":
            found = {(result, "")}
        elif opcode == "getelementptr" and (field := _MEMBER.fullmatch(instruction.operands)):
            found = {member(each, f"{field[1]}/") for each in self._of_all(pointer_sources(instruction))}
        elif result:  # flang builds descriptors as values, and those stand for the pointers in them
            is_aggregate = opcode in ("insertvalue", "extractvalue")
            found = self._of_all(
                LOCAL.findall(instruction.operands) if is_aggregate else pointer_sources(instruction)
            )
        if result and found:
            self._grow(self._targets.setdefault(result, set()), found)

    def _called(self, result: str, call: Call) -> set[Place]:
        if COPIES.match(call.callee):
            to, source = (self.of(argument.value) for argument in call.arguments[:2])
            for place, origin in ((place, origin) for place in to for origin in source):
                self._size += (place, origin) not in self._copied[place[0]]
                self._copied[place[0]].add((place, origin))
        if not (result and call.head.split("(")[0].rstrip().endswith("ptr") | call.head.endswith("ptr")):
            return set()
        if _ALLOCATORS.match(call.callee):
            self._own.add(result)
        elif call.callee.startswith("llvm."):
            return self._of_all(pointer_arguments(call))
        elif callee := self._module.callee(call):
            inner = self._module.of(callee)
            if inner.returned and all(map(inner.is_callers, inner.returned)):
                return {each for place in inner.returned for each in self.seen_by_caller(place, inner, call)}
            if inner.returned and all(map(inner.is_own, inner.returned)):
                self._own.add(result)
        return {(result, "")}

    def _loaded(self, places: set[Place]) -> set[Place]:
        """Where the pointers that are stored in these places lead."""
        found = set[Place]()
        for place in places:
            origins = [
                member(origin, place[-1].removeprefix(to[-1]))
                for to, origin in self._copied.get(place[0], ())
                if overlap(place, to)
            ]
            stored = [
                targets
                for each in (place, *origins)
                for other, targets in self._stored.get(each[0], {}).items()
                if overlap(each, other)
            ]
            found.update(*stored)
            is_settled = place[0] in self.stack.scalars or (self.is_own(place) and (origins or any(stored)))
            for each in origins if is_settled else (place, *origins):
                found.add(each if len(each) > _MOST_POINTERS else (*each, ""))
        return found

    def _find_effects(self) -> tuple[set[Place], set[Place]]:
        if self._effects is None:
            touched, written = self._effects = set(), set()
            for instruction in self.function.instructions:
                written.update(filter(self.is_callers, self.written_by(instruction)))
                touched.update(filter(self.is_callers, self._touched_by(instruction)))
        return self._effects

    def _touched_by(self, instruction: Instruction) -> Iterator[Place]:
        if instruction.access:
            yield from self.of(instruction.access.pointer)
        elif instruction.opcode in CALLS and not self._module.is_runtimes(call := parse_call(instruction)):
            if callee := self._module.callee(call):
                inner = self._module.of(callee)
                self._calls_unknown |= inner.calls_unknown
                for place in [*inner.touched]:
                    yield from self.seen_by_caller(place, inner, call)
            else:
                self._calls_unknown |= not (call.callee.startswith("llvm.") or library_call(call.callee))
                yield from self._of_all(pointer_arguments(call))
