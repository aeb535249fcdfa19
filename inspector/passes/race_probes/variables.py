"""What the source calls the memory behind a pointer."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from inspector.ir.instructions import Instruction, parse_call
from inspector.ir.module import Function, Module
from inspector.ir.names import demangle
from inspector.ir.syntax import GLOBAL, NAME, split_operands, unquote
from inspector.passes.captures import pointer_sources

_DECLARATION = re.compile(rf"\s+#dbg_declare\(ptr (%{NAME}), (!\d+), !DIExpression\(\)")
_NAME = re.compile(r'\bname: ("[^"]*")')
_TYPE = re.compile(r" type: (!\d+)")
_GLOBAL_DEBUG = re.compile(r", !dbg (!\d+)")
_VARIABLE = re.compile(r"var: (!\d+)")
_MEMBER = re.compile(r'DW_TAG_member, name: "(\w+)"')
_FIELD = re.compile(rf'(?:\w+ )*(%"?(?:struct|class|union)\.[^,]*|%{NAME}), ptr [^,]+, i32 0, i32 (\d+)')
_LONGEST_PATH = 12


class Declaration(NamedTuple):
    name: str
    line_index: int
    is_users: bool  # not a private copy, nor anything else of the compiler's making
    is_reference: bool
    node: str


class Variables:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._declarations: dict[str, dict[str, Declaration]] = {}

    def declarations(self, function: Function) -> dict[str, Declaration]:
        """By alloca or argument. Empty without debug information."""
        if function.name not in self._declarations:
            nodes, found = self._module.metadata.nodes, {}
            for index in range(function.first, function.last):
                if record := _DECLARATION.match(self._module.lines[index]):
                    text = nodes.get(record[2], "")
                    kind = _TYPE.search(text)
                    is_users = " line: " in text and "DIFlagArtificial" not in text
                    is_reference = kind is not None and "reference_type" in nodes.get(kind[1], "")
                    found[record[1]] = Declaration(_name_in(text), index, is_users, is_reference, record[2])
            self._declarations[function.name] = found
        return self._declarations[function.name]

    def name_of(self, node: str) -> str:
        return _name_in(self._module.metadata.nodes.get(node, ""))

    def name(self, function: Function, pointer: str, depth: int = 0) -> str:
        """Such as `total`, `*p`, `rows[]` or `node->next`; empty if nothing tells."""
        if declaration := self.declarations(function).get(pointer):
            return declaration.name
        if pointer[0] != "%":
            reference = GLOBAL.search(pointer)
            return self._global_name(reference[0]) if reference else ""
        definition = function.definitions.get(pointer)
        if definition is None or depth > _LONGEST_PATH:
            return ""
        if definition.opcode == "load":
            return self._pointee(function, function.accesses[definition.first].pointer, depth)
        if definition.opcode in ("call", "invoke"):
            return self._result(function, definition, depth)
        if definition.opcode != "getelementptr":
            return ""
        base = self.name(function, pointer_sources(definition)[0], depth + 1)
        member = self._member(pointer) if _FIELD.fullmatch(definition.operands) else ""
        if base.startswith("*"):
            return f"{base[1:]}->{member}" if member else f"{base[1:]}[]"
        return f"{base}.{member}" if base and member else base or member

    def _pointee(self, function: Function, slot: str, depth: int) -> str:
        if (field := _captured_field(function, slot)) and depth < _LONGEST_PATH // 2:
            for owner, value in self._captures.get(field, ())[:1]:
                return self.name(owner, value, depth + 1)
        declaration = self.declarations(function).get(slot)
        name = self.name(function, slot, depth + 1)
        return name if not name or (declaration and declaration.is_reference) else f"*{name}"

    def _result(self, function: Function, instruction: Instruction, depth: int) -> str:
        """A thread-local's address, or what a C++ container hands out."""
        call = parse_call(instruction)
        arguments = call.arguments
        if call.callee.startswith("_ZTW"):
            return demangle(call.callee).rpartition(" ")[2]
        if not arguments or arguments[0].type != "ptr" or not call.callee.startswith(("_ZN", "llvm.thread")):
            return ""
        owner = self.name(function, arguments[0].value, depth + 1)
        return f"{owner}[]" if owner and call.callee.startswith("_ZN") else owner

    def _global_name(self, reference: str) -> str:
        nodes, variable = self._module.metadata.nodes, self._module.variables.get(reference)
        expression = _GLOBAL_DEBUG.search(variable.rest[-200:]) if variable else None
        node = expression and _VARIABLE.search(nodes.get(expression[1], ""))
        return (node and _name_in(nodes.get(node[1], ""))) or demangle(unquote(reference[1:]))

    def _member(self, value: str) -> str:
        """Clang names the value after the member, and LLVM adds digits to keep such names apart."""
        name = value[1:]
        while name not in self._members and name[-1:].isdecimal():
            name = name[:-1]
        return name if name in self._members else ""

    @cached_property
    def _members(self) -> set[str]:
        return set(_MEMBER.findall(self._module.outside_functions))

    @cached_property
    def _captures(self) -> dict[tuple[str, str], list[tuple[Function, str]]]:
        """What is stored in each field of the structures that carry a task's or a lambda's variables."""
        stored = defaultdict(list)
        for function in self._module.functions:
            for access in function.accesses.values():
                if (
                    access.type == "ptr"
                    and access.value
                    and (field := _captured_field(function, access.pointer))
                ):
                    stored[field].append((function, access.value))
        return stored


def _captured_field(function: Function, pointer: str) -> tuple[str, str] | None:
    definition = function.definitions.get(pointer)
    if (
        definition
        and definition.opcode == "getelementptr"
        and ".anon" in split_operands(definition.operands)[0]
    ):
        field = _FIELD.fullmatch(definition.operands)
        return (field[1], field[2]) if field else None
    return None


def _name_in(node: str) -> str:
    name = _NAME.search(node)
    return unquote(name[1]) if name else ""
