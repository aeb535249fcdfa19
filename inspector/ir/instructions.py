"""Instructions, and the operands of the kinds that passes look into."""

import re
from functools import lru_cache

from msgspec import Struct

from inspector.ir.syntax import NAME, bracket_end, split_operands, split_type, unquote

CALLS = frozenset({"call", "invoke", "callbr"})
ACCESSES = frozenset({"load", "store", "atomicrmw", "cmpxchg"})

_ORDER = r"(unordered|monotonic|acquire|release|acq_rel|seq_cst)"
_ORDERING = re.compile(rf'(?:^| )(?:syncscope\(("[^"]*")\) )?{_ORDER}(?: {_ORDER})?$')
_MODIFIERS = re.compile(r"(?:atomic |weak )?(volatile )?")
_PLAIN_LOAD = re.compile(r"(\w+), ptr ([%@][-\w.$]+), align (\d+)", re.ASCII)
_PLAIN_STORE = re.compile(r"(\w+) ([-\w.$%@+]+), ptr ([%@][-\w.$]+), align (\d+)", re.ASCII)
_CALLEE = re.compile(
    rf' (?:((?:dso_local_equivalent |no_cfi )?[%@]{NAME}|asm [a-z ]*"[^"]*", "[^"]*"|null|undef|poison)\('
    r"|(?:inttoptr|getelementptr|addrspacecast|bitcast|ptrauth) [a-z ]*\()",
    re.ASCII,
)
# An attribute is a word that more follows, unless the word opens a constant.
_CONSTANT_WORDS = (
    "getelementptr|inttoptr|ptrtoint|ptrtoaddr|bitcast|addrspacecast|trunc|add|sub|xor|splat|ptrauth|"
    "extractelement|insertelement|shufflevector|dso_local_equivalent|no_cfi|ptr"
)
_ARGUMENT_ATTRIBUTES = re.compile(
    rf"(?:(?:align \d+|(?!(?:{_CONSTANT_WORDS}) )[a-z_]+(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?"
    r'|"[^"]*"(?:="[^"]*")?) )*'
)


class Access(Struct, gc=False):
    """A load, store, atomicrmw or cmpxchg."""

    type: str
    pointer: str
    alignment: int
    value: str = ""  # what is written
    pointer_type: str = "ptr"
    volatile: bool = False
    ordering: str = ""  # empty unless atomic
    scope: str = ""
    operation: str = ""  # of atomicrmw
    expected: str = ""  # of cmpxchg
    failure_ordering: str = ""  # of cmpxchg


class Instruction(Struct, gc=False):
    """`invoke`, `switch`, `landingpad` and `callbr` take several lines, which `operands` joins."""

    first: int  # indexes `Module.lines`
    last: int
    attachments: str  # such as `, !dbg !12, !tbaa !5`
    result: str | None  # such as `%5`
    tail: str | None  # "tail", "musttail" or "notail"
    opcode: str
    operands: str
    access: Access | None  # shared by instructions that read alike

    def attachment(self, kind: str) -> str:
        """The node attached as `!kind`, such as `!12`; empty if there is none."""
        return self.attachments and self.attachments.partition(f", !{kind} ")[2].partition(",")[0]


class Argument(Struct, frozen=True, gc=False):
    """An argument of a call, or a parameter of a function."""

    type: str
    attributes: str
    value: str


class Call(Struct, gc=False):
    head: str  # calling convention, return attributes and type
    target: str  # as spelled: `@f`, `%5`, `asm "..", ".."` or a constant expression
    argument_text: str
    trailer: str  # function attributes, operand bundles, and an invoke's labels

    @property
    def callee(self) -> str:
        """The name of the function called; empty unless the call is direct."""
        return unquote(self.target[1:]) if self.target[0] == "@" else ""

    @property
    def is_asm(self) -> bool:
        return self.target.startswith("asm ")

    @property
    def arguments(self) -> list[Argument]:
        return parse_arguments(self.argument_text)


def parse_arguments(text: str) -> list[Argument]:
    return [_parse_argument(part) for part in split_operands(text) if part != "..."]


@lru_cache(maxsize=4096)  # most recur, such as a probe's codes and `ptr noundef %this`
def _parse_argument(text: str) -> Argument:
    value_type, rest = split_type(text)
    attributes = _ARGUMENT_ATTRIBUTES.match(rest)
    end = attributes.end() if attributes else 0
    return Argument(value_type, rest[:end], rest[end:])


def parse_call(instruction: Instruction) -> Call:
    return _parse_call(instruction.operands)


@lru_cache(maxsize=1024)  # a pass asks several questions about each call
def _parse_call(text: str) -> Call:
    found = _CALLEE.search(text)
    if found is None:
        return Call(text, "?", "", "")
    opening = found.end() - 1 if found[1] else bracket_end(text, found.end() - 1)
    end = text.rfind(")") + 1 if text.find('"', opening) < 0 else bracket_end(text, opening)
    return Call(
        text[: found.start()], text[found.start() : opening].lstrip(), text[opening + 1 : end - 1], text[end:]
    )


def parse_access(opcode: str, text: str) -> Access:
    # Most of a module's lines are these two shapes.
    if opcode == "load" and (plain := _PLAIN_LOAD.fullmatch(text)):
        return Access(plain[1], plain[2], int(plain[3]))
    if opcode == "store" and (plain := _PLAIN_STORE.fullmatch(text)):
        return Access(plain[1], plain[3], int(plain[4]), plain[2])

    modifiers = _MODIFIERS.match(text)
    assert modifiers
    *operands, alignment = split_operands(text[modifiers.end() :])
    access = Access("", "", int(alignment.removeprefix("align ")), volatile=bool(modifiers[1]))
    if atomic := _ORDERING.search(operands[-1]):
        operands[-1] = operands[-1][: atomic.start()]
        access.scope, access.ordering = unquote(atomic[1] or ""), atomic[2]
        access.failure_ordering = atomic[3] or ""
    if opcode == "atomicrmw":
        access.operation, _, operands[0] = operands[0].partition(" ")
    elif opcode == "cmpxchg":
        access.expected = split_type(operands[1])[1]
    pointer, value = (
        (operands[1], operands[0]) if opcode in ("load", "store") else (operands[0], operands[-1])
    )
    access.pointer_type, access.pointer = split_type(pointer)
    access.type, access.value = split_type(value)
    return access


def fence_ordering(instruction: Instruction) -> tuple[str, str]:
    """A fence's scope and ordering."""
    found = _ORDERING.search(instruction.operands)
    assert found
    return unquote(found[1] or ""), found[2]
