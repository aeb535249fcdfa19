"""Which stack variables no other thread can reach, by the rules of LLVM's capture tracking."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

from inspector.ir.calls import argument_attributes, returned_argument
from inspector.ir.instructions import Call, Instruction, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import LOCAL, NAME, split_operands, split_type

MAX_USES = 100  # LLVM gives up here, and assumes the worst

_CASTS = frozenset({"bitcast", "addrspacecast", "inttoptr", "ptrtoint", "ptrtoaddr", "trunc", "zext", "sext"})
_FLAGS = re.compile(r"(?:(?:inbounds|nusw|nuw|nsw|nneg) )*")
_POINTER_OPERAND = re.compile(rf"(?<!metadata )\bptr(?: addrspace\(\d+\))? (%{NAME})")
_PLAIN_BASE = re.compile(rf'(?:[^,"]++|"[^"]*")*+, ptr ([%@]{NAME})')
_BUNDLE = re.compile(r'"([^"]*)"\(((?:[^()]|\([^()]*\))*)\)')
_CAPTURES = re.compile(r"\bcaptures\(([^)]*)\)")
_MEMORY_INTRINSICS = ("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")
_ALIASING_INTRINSICS = (
    *("llvm.launder.invariant.group", "llvm.strip.invariant.group"),
    *("llvm.aarch64.irg", "llvm.aarch64.tagp", "llvm.amdgcn.make.buffer.rsrc"),
)


class _Use(Enum):
    HARMLESS = auto()
    DERIVES = auto()  # the user's result is another pointer to the same variable
    CAPTURES = auto()


class Escape(Struct, frozen=True):
    user: Instruction | None  # None when the variable has more than MAX_USES uses


class Captures:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._allocas: dict[str, str | None] = {}
        self._escapes: dict[str, Escape | None] = {}

    def private_alloca(self, pointer: str) -> bool:
        """Whether the pointer is into one stack variable whose address never escapes."""
        alloca = self.alloca_of(pointer)
        return alloca is not None and self.escape(alloca) is None

    def alloca_of(self, pointer: str) -> str | None:
        """The one alloca that every path to this pointer starts from."""
        if pointer not in self._allocas:
            self._allocas[pointer] = self._find_alloca(pointer)
        return self._allocas[pointer]

    def escape(self, alloca: str) -> Escape | None:
        if alloca not in self._escapes:
            self._escapes[alloca] = self._find_escape(alloca)
        return self._escapes[alloca]

    def _find_alloca(self, pointer: str) -> str | None:
        found, seen, pending = None, set(), [pointer]
        while pending:
            if (value := pending.pop()) in seen:
                continue
            seen.add(value)
            definition = self._function.definitions.get(value)
            if definition is None or definition.opcode == "load":
                return None
            if definition.opcode == "alloca" and found is None:
                found = value
            elif sources := self._sources(definition):
                pending += sources
            else:
                return None
        return found

    def _sources(self, instruction: Instruction) -> list[str]:
        if instruction.opcode in ("call", "invoke"):
            returned = returned_argument(self._function.module, parse_call(instruction))
            return [returned] if returned else []
        return pointer_sources(instruction)

    @cached_property
    def _plain_uses(self) -> Counter[str]:
        """How often each pointer is the address of an access that is not volatile. Most uses are these."""
        return Counter([a.pointer for i in self._function.instructions if (a := i.access) and not a.volatile])

    @cached_property
    def _users(self) -> dict[str, list[Instruction]]:
        """Those that may use a value in another way. Types and labels are here too, and do no harm."""
        users: defaultdict[str, list[Instruction]] = defaultdict(list)
        for instruction in self._function.instructions:
            if access := instruction.access:
                if access.volatile or (access.value and access.type.startswith("ptr")):
                    for value in {access.value, access.expected, access.pointer if access.volatile else ""}:
                        users[value].append(instruction)
            elif instruction.opcode != "alloca" and "ptr" in instruction.operands:
                for value in set(LOCAL.findall(instruction.operands)):
                    users[value].append(instruction)
        return users

    def _find_escape(self, alloca: str) -> Escape | None:
        """Goes in LLVM's order, since that decides the verdict on a variable with exactly MAX_USES."""
        if alloca not in self._users:  # most variables are only loaded and stored
            return Escape(None) if self._plain_uses[alloca] > MAX_USES else None
        use_count, seen = 0, set()
        pending: list[tuple[Instruction, _Use]] = [(self._function.definitions[alloca], _Use.DERIVES)]
        while pending:
            user, use = pending.pop()
            if use is _Use.CAPTURES:
                return Escape(user)
            pointer = user.result or ""
            if pointer in seen:
                if use_count == MAX_USES and (pointer in self._users or pointer in self._plain_uses):
                    return Escape(None)
                continue
            seen.add(pointer)
            uses = [(user, use) for user in self._users.get(pointer, ()) for use in self._uses(user, pointer)]
            use_count += len(uses) + self._plain_uses.get(pointer, 0)
            if use_count > MAX_USES:
                return Escape(None)
            pending += [found for found in reversed(uses) if found[1] is not _Use.HARMLESS]
        return None

    def _uses(self, user: Instruction, pointer: str) -> list[_Use]:
        """One for each operand of `user` that is `pointer`."""
        if user.access:
            return [_Use.CAPTURES]
        if user.opcode in ("call", "invoke"):
            return list(self._call_uses(parse_call(user), pointer))
        if user.opcode == "getelementptr" and re.search(r", <(?:vscale x )?\d+ x ", user.operands):
            return [_Use.CAPTURES] * pointer_sources(user).count(pointer)
        if user.opcode in ("getelementptr", "bitcast", "addrspacecast", "phi", "select"):
            return [_Use.DERIVES] * pointer_sources(user).count(pointer)
        if user.opcode == "va_arg":
            return [_Use.HARMLESS]
        used = user.opcode in ("icmp", "callbr") or pointer in _POINTER_OPERAND.findall(user.operands)
        return [_Use.CAPTURES] * used

    def _call_uses(self, call: Call, pointer: str) -> Iterator[_Use]:
        module = self._function.module
        if call.target == pointer:
            yield _Use.HARMLESS
        arguments = call.arguments
        for position, argument in enumerate(arguments):
            if argument.value != pointer or argument.type == "metadata":
                continue
            if call.callee.startswith(_ALIASING_INTRINSICS):
                yield _Use.DERIVES
            elif call.callee.startswith(_MEMORY_INTRINSICS) and arguments[-1].value == "true":
                yield _Use.CAPTURES  # volatile
            else:
                yield _use_by_attributes(argument_attributes(module, call, position, argument.attributes))
        for tag, operands in _BUNDLE.findall(call.trailer):
            harmless = tag == "deopt" or call.callee == "llvm.assume"
            yield from [_Use.HARMLESS if harmless else _Use.CAPTURES] * LOCAL.findall(operands).count(pointer)


def _use_by_attributes(attributes: str) -> _Use:
    limits = _CAPTURES.findall(attributes)
    if "byval(" in attributes or "none" in limits:
        return _Use.HARMLESS
    only_returned = any(limit.startswith("ret: ") for limit in limits)
    return _Use.DERIVES if only_returned else _Use.CAPTURES


def pointer_sources(instruction: Instruction) -> list[str]:
    """The values that a cast, getelementptr, phi or select passes on; none for any other instruction."""
    opcode = instruction.opcode
    if opcode == "getelementptr":
        plain = _PLAIN_BASE.match(instruction.operands)
        return [plain[1] if plain else split_type(split_operands(instruction.operands)[1])[1]]
    if opcode == "select":
        return [split_type(operand)[1] for operand in split_operands(instruction.operands)[1:]]
    if opcode == "phi":
        incoming = split_operands(split_type(instruction.operands)[1])
        return [split_operands(pair[2:-2])[0] for pair in incoming]
    if opcode in _CASTS:
        operands = _FLAGS.sub("", instruction.operands, count=1)
        return [split_type(operands)[1].rpartition(" to ")[0]]
    return []
