"""Turns GCC's dump of unoptimised GIMPLE into IR, to find thread dependence and unset variables.

That IR is never compiled. It keeps which values, memory and branches depend on which, and drops what is
computed. Locals are registers within a block, and live in an `alloca` if they cross one or have an address.
"""

import re
from collections.abc import Iterator, Set
from itertools import count
from typing import NamedTuple

from inspector.algorithms.graphs import reachable
from inspector.directives.syntax import parenthesis_end
from inspector.model.marks import MarkKind, read_file_name
from inspector.passes.race_probes.constructs import ITERATION_MARK

DUMP_FLAG = "-fdump-tree-fixup_cfg1-lineno-asmname="
INHERITED = "after"  # in place of `dbg`: code with no place of its own gets that of the code before it

_FUNCTION = re.compile(
    r"^;; Function [^\n]* \((\S+), funcdef_no.*?\n([^\n]*)\n\{\n(.*?)^\}$", re.MULTILINE | re.DOTALL
)
_PLACE = re.compile(r"\[((?:[^][]|\[[^]]*\])*?):(\d+):(\d+)(?: discrim \d+)?\] ")
_ANY_PLACE = re.compile(r"\[(?:[^][]*:)?\d+:\d+(?: discrim \d+)?\] ")
_COPYING = re.compile(r"^  \[(.*?):(\d+):(\d+)[^]]*\] (?:\S+ = )?mem(?:cpy|move|set) \(", re.MULTILINE)
_STRING = re.compile(r'"(?:\\.|[^"\\])*"')
_NAME = r"\.?[A-Za-z_$][\w$]*(?:\.(?:\d+(?:_\d+)?|_omp_\w*fn))*"
_NAMES = re.compile(rf"(?<![\w.>]){_NAME}")
_DECLARED = re.compile(rf"(.*) ({_NAME})((?:\[[^]]*\])*)(?: = .*)?")
_REFERENCE = re.compile(
    r"(?:VIEW_CONVERT_EXPR<.*?>\(|\w+_(?:EXPR|REF) <)?"
    rf"(?:(?P<through>\(?\*|MEM ?(?:<.*?> )?\[\(.*?\)(?=[&\w.]))(?P<direct>&)?)?(?P<base>{_NAME})(?P<path>.*)"
)
_IS_COMPUTATION = re.compile(r"[^][<>{}]* [-+*/%&|^<>=!ruwh]|[-~({\d]|(?!REALPART|IMAGPART|VIEW_)\w+_EXPR <")
_MEMBER = re.compile(r"(?:->|\.)([A-Za-z_.$][\w$]*(?:\.\d+)*)")
_BRACKETS = re.compile(r"\[[^][]*\]|\{[^{}]*\}")
_CALL = re.compile(rf"(?:OBJ_TYPE_REF\(([^;]*);.*?\)->\d+B?\)|\*?({_NAME})) \(")
_FLOATING = re.compile(r"\b(?:real|complex|float|double)\b[^*&]*$")
_SIGNS = re.compile(
    r"omp_get_(?:thread|team)_num|GOMP_(?:single|loop|sections)|\?inspector\?|__errno_location"
)
_TEMPORARY = re.compile(r"_\d+$|.*\.")
_SIZES = ("omp_get_num_threads", "omp_get_num_teams")


class Place(NamedTuple):
    file: str
    line: int
    column: int


class Translation(NamedTuple):
    ir: str
    places: list[Place]  # by the number in each instruction's `!dbg`
    copying: set[Place]  # where memory is copied or filled, for which GCC may write moves with no probes
    has_dead_reads: bool  # a region reads memory into a variable that nothing uses
    variables: dict[str, dict[str, bool]]  # by function, its locals, and whether each is a record


class Symbols(NamedTuple):
    """What only the assembly and the directives tell."""

    exported: Set[str]
    thread_local: Set[str]
    masked_lines: Set[tuple[str, int]]  # where the compiler asks for the thread's number, to pick the primary


def translate(dump: str, symbols: Symbols) -> Translation:
    """Only the functions that can matter: those that show a sign, their callers, and all that those call."""
    functions = {name.removeprefix("*"): (head, body) for name, head, body in _FUNCTION.findall(dump)}
    named = {name: {*re.findall(r"[\w.$]+", body)} for name, (_, body) in functions.items()}
    callees = {name: words & functions.keys() for name, words in named.items()}
    callers: dict[str, list[str]] = {name: [] for name in functions}
    for name, called in callees.items():
        for callee in called:
            callers[callee].append(name)
    starts = [
        name
        for name, (_, body) in functions.items()
        if _SIGNS.search(body) or "._omp_fn" in name or not symbols.thread_local.isdisjoint(named[name])
    ]
    wanted = reachable(reachable(starts, callers.__getitem__, set()), callees.__getitem__, set())
    places, members = dict[Place, int](), dict[str, int]()
    bodies = [
        _Function(name, *functions[name], symbols, places, members) for name in functions if name in wanted
    ]
    copying = {Place(file, int(line), int(column)) for file, line, column in _COPYING.findall(dump)}
    text = "\n".join(line for body in bodies for line in body.lines())
    variables = {body.name: body.variables() for body in bodies}
    return Translation(
        text + "\n", [*places], copying, any(body.has_dead_reads() for body in bodies), variables
    )


def _listed(text: str) -> list[str]:
    """Splits it at the commas outside brackets."""
    items, depth, start = [], 0, 0
    for token in re.finditer(r"[][(),<]|(?<!-)>", text):
        depth += (token[0] in "([<") - (token[0] in ")]>")
        if token[0] == "," and not depth:
            items.append(text[start : token.start()].strip())
            start = token.end()
    return [*items, text[start:].strip()] if text else []


class _Function:
    def __init__(
        self,
        name: str,
        head: str,
        body: str,
        symbols: Symbols,
        places: dict[Place, int],
        members: dict[str, int],
    ) -> None:
        self.name, self._symbols, self._places, self._members = name, symbols, places, members
        declarations, _, code = _STRING.sub("0", body).partition("  <bb ")
        self._code = f"  <bb {code}"
        opening = next(
            (at for at in range(len(head)) if head[at] == "(" and parenthesis_end(head, at) == len(head)), 0
        )
        listed = _listed(head[opening + 1 : -1]) if opening else []
        self._parameters = [found[2] for each in listed if (found := _DECLARED.fullmatch(each))]
        own = (each.strip(" ;") for each in declarations.split("\n") if "[value-expr" not in each)
        declared = filter(
            None, map(_DECLARED.fullmatch, [*listed, *(each for each in own if "static " not in each)])
        )
        self._types = {found[2]: found[1] + found[3] for found in declared}
        plain = _ANY_PLACE.sub("", code)
        self._in_memory = {*re.findall(rf"&({_NAME})(?![\w$]|->)", plain)} | {
            name
            for name, kind in self._types.items()
            if re.search(r"^(?:const )?(?:struct|union) [^*&]*$|\]$", kind)
        }
        self._crossing: set[str] = set()  # the registers that a block uses before it sets them
        self._registers: dict[str, str] = {}  # in the block in hand
        self._floating: set[str] = set()
        self._lines: list[tuple[str, str]] = []  # each with the register that it is only needed for
        self._numbers, self._suffix, self._callee = count(), "", ""
        self._line: tuple[str, int] | None = None  # of the statement in hand
        self._dying: set[str] = set()
        self._read, self._used = set[str](), set[str]()

    def variables(self) -> dict[str, bool]:
        """Those whose every write is in the IR."""
        hidden = " ".join(
            re.findall(r"__asm__.*|(?:PART_EXPR|BIT_FIELD_REF|CONVERT_EXPR) ?<.* = ", self._code)
        )
        unknown = {*_NAMES.findall(_ANY_PLACE.sub("", hidden).replace("<", " ")), *self._parameters}
        return {
            name: bool(re.search(r"\b(?:struct|union) [^*&]*$", kind))
            for name, kind in self._types.items()
            if name[0].isalpha() and name not in unknown and (name in self._in_memory or "." not in name)
        }

    def has_dead_reads(self) -> bool:
        unused = (name for name in self._read - self._used if not _TEMPORARY.match(name))
        return "._omp_fn" in self.name and any(unused)

    def lines(self) -> Iterator[str]:
        blocks = re.split(r"^  <bb (\d+)>[^\n]*\n", self._code, flags=re.MULTILINE)[1:]
        labels, bodies = blocks[::2], blocks[1::2]
        aliases = {
            alias: label
            for label, body in zip(labels, bodies, strict=True)
            for alias in re.findall(r"^(?:\[.*\] )?<?([\w.]+)>?(?: \[.*\])?:$", body, re.MULTILINE)
        }
        for name in self._parameters:
            self._lines.append((f"  store ptr %{name}.given, ptr %{name}, align 8, !given !0", ""))
        self._lines.append((f"  br label %bb{labels[0]}" if labels else "  ret void", ""))
        for label, body, following in zip(labels, bodies, [*labels[1:], ""], strict=False):
            self._block(label, body, following, aliases)
        parameters = ", ".join(f"ptr %{name}.given" for name in self._parameters)
        linkage = "" if self.name in self._symbols.exported else "internal "
        yield f"define {linkage}ptr @{self.name}({parameters}) {{"
        yield "entry:"
        slots = {*self._parameters, *self._crossing, *self._in_memory & self._types.keys()}
        yield from (self._alloca(name) for name in sorted(slots - self._dying))
        yield from (line for line, register in self._lines if not register or register in self._crossing)
        yield "}"

    def _alloca(self, name: str) -> str:
        kind = "double" if _FLOATING.search(self._types.get(name, "")) else "i64"
        return f"  %{name} = alloca {kind}, align 8"

    def _emit(self, text: str, has_result: bool = True) -> str:
        result = f"%{next(self._numbers)}" * has_result
        self._lines.append((f"  {result}{' = ' * has_result}{text}{self._suffix}", ""))
        return result

    def _block(self, label: str, body: str, following: str, aliases: dict[str, str]) -> None:
        self._lines.append((f"bb{label}:", ""))
        self._registers, self._callee = {}, ""
        condition, targets = "", list[str]()
        for line in body.split("\n"):
            text = self._without_place(line.strip())
            if text.startswith(("if (", "switch (", "goto ")):
                tested, _, cases = text.partition(") <") if text[0] == "s" else (text, "", text)
                condition = condition if text[0] == "g" else self._computed(tested.partition(" ")[2])
                named = re.findall(r": <?([\w.]+)>?[,> ]", f"<{cases} ") if text[0] == "s" else []
                targets += [*re.findall(r"<bb (\d+)>", text), *filter(None, map(aliases.get, named))]
            elif text.startswith("return"):
                value = self._value(text[7:].rstrip(";")) if text != "return;" else "null"
                self._emit(f"ret {self._type_of(value)} {value}", False)
                return
            elif text.endswith((";", "]")) and not text.startswith(("//", "#", "__asm__")):
                self._statement(text.rpartition(";")[0])
        if not targets and (
            not following
            or re.search(r"resx \d|_gfortran_(?:\w*stop|\w*_error)|abort \(|__assert_fail", body)
        ):
            self._emit("unreachable", False)
        elif len(targets) < 2:
            self._emit(f"br label %bb{targets[0] if targets else following}", False)
        else:
            cases = " ".join(f"i64 0, label %bb{target}" for target in targets[1:])
            self._emit(f"switch i64 {condition or 0}, label %bb{targets[0]} [ {cases} ]", False)

    def _without_place(self, line: str) -> str:
        """Notes the statement's place. A mark is no access of the program's."""
        self._suffix, self._line = self._suffix.replace("!dbg", f"!{INHERITED}"), None
        if found := _PLACE.match(line):
            file, mark = read_file_name(found[1])
            if mark and " = " in line:
                if mark.kind is MarkKind.ITERATION:
                    self._emit(f"call void @{ITERATION_MARK}()", False)
                return ""
            number = self._places.setdefault(Place(file, int(found[2]), int(found[3])), len(self._places))
            self._suffix, self._line = f", !dbg !{number}", (file, int(found[2]))
        return _ANY_PLACE.sub("", line)

    def _statement(self, text: str) -> None:
        found = re.match(r"((?:[^ ]| (?!=))*) =(?:\{\w+\})? (.*)", text)
        target, source = found.groups() if found else ("", text)
        if source.startswith("{CLOBBER"):
            self._end_lifetime(target)
        elif call := _CALL.match(source):
            arguments = source[call.end() : parenthesis_end(source, call.end() - 1) - 1]
            self._assign(target, self._call(call[1] or call[2], _listed(arguments)))
        elif target and self._is_memory(target) and self._is_memory(source):
            to, origin = self._address(target), self._address(source)
            self._emit(f"call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {origin}, i64 8, i1 false)", False)
        elif target:
            is_read = self._is_memory(source) or not self._read.isdisjoint(_NAMES.findall(source))
            if is_read and self._line and self._is_register(target) and ".omp_data_i" not in source:
                self._read.add(target)
            self._assign(target, self._value(source, self._types.get(target, "")))

    def _end_lifetime(self, name: str) -> None:
        """A variable that ends within a loop carries nothing, as if it were allocated there."""
        if name in self._types and name in self._in_memory and name not in self._parameters:
            self._lines += [(self._alloca(name), "")] * (name not in self._dying)
            self._dying.add(name)
            self._emit(f"call void @llvm.lifetime.start.p0(ptr %{name})", False)

    def _call(self, callee: str, arguments: list[str]) -> str:
        is_schedules = self._callee in _SIZES and not self._line
        callee = self._callee = callee.removeprefix("__builtin_")
        if callee in ("omp_get_thread_num", "omp_get_team_num") and (
            is_schedules or self._line in self._symbols.masked_lines
        ):
            return "0"
        if callee.startswith(".") and not self._is_local(callee):  # one of GCC's internal functions
            return self._computed(" ".join(arguments))
        target = self._value(callee) if self._is_local(callee) else f"@{callee}"
        values = [self._value(argument) for argument in arguments]
        listed = ", ".join(f"{self._type_of(value)} {value}" for value in values)
        return self._emit(f"call ptr {target if target[0] in '%@' else '@unknown'}({listed})")

    def _is_local(self, name: str) -> bool:
        return name in self._types or bool(re.fullmatch(r"(?:.*\.\d+)?_\d+", name))

    def _is_register(self, name: str) -> bool:
        return self._is_local(name) and name not in self._in_memory

    def _is_memory(self, text: str) -> bool:
        found = _REFERENCE.match(text)
        if not found or (not found["through"] and _IS_COMPUTATION.match(text)):
            return False
        is_function = "._omp_" in found["base"]
        return bool(
            found["through"]
            or found["path"].startswith("->")
            or not (is_function or self._is_register(found["base"]))
        )

    def _type_of(self, value: str) -> str:
        return "double" if value in self._floating else "ptr" if value[0] in "%@" else "i64"

    def _value(self, text: str, kind: str = "") -> str:
        """`kind` is the type of the variable that gets it, if that is known."""
        if text.startswith("&"):
            return self._address(text[1:])
        if "._omp_" in text and re.fullmatch(_NAME, text):
            return f"@{text}"
        if not self._is_memory(text):
            return self._computed(text, kind)
        is_floating = _FLOATING.search(kind or self._types.get(text, ""))
        value = self._emit(f"load {'double' if is_floating else 'ptr'}, ptr {self._address(text)}, align 8")
        self._floating.update([value] if is_floating else [])
        return value

    def _register(self, name: str) -> str:
        self._used.add(name)
        if name not in self._registers:
            self._crossing.add(name)
            is_floating = _FLOATING.search(self._types.get(name, ""))
            self._registers[name] = self._emit(
                f"load {'double' if is_floating else 'ptr'}, ptr %{name}, align 8"
            )
            self._floating.update([self._registers[name]] if is_floating else [])
        return self._registers[name]

    def _computed(self, text: str, kind: str = "", start: str = "") -> str:
        """A value that depends on all the operands, and points wherever the first does."""
        if text.startswith("(") and (end := parenthesis_end(text, 0)) < len(text) - 1:
            kind, text = text[1 : end - 1], text[end:]
        operands = [start] if start else []
        for found in _NAMES.finditer(text):
            if text[: found.start()].endswith("&"):
                operands.append(self._variable(found[0]))
            elif self._is_register(found[0]):
                operands.append(self._register(found[0]))
        first, *others = [each for each in operands if each[0] in "%@"] or ["0"]
        is_floating = bool(_FLOATING.search(kind)) if kind else first in self._floating and "<" not in text
        if first != "0" and not others and not start and not re.fullmatch(rf"\s*(?:&.*|{_NAME})", text):
            self._emit(f"freeze i64 {first}")  # it is computed with, and not just copied
        if first == "0" or (not others and is_floating == (first in self._floating)):
            return first
        value = self._emit(f"getelementptr i8, ptr {first}{''.join(f', i64 {each}' for each in others)}")
        self._floating.update([value] if is_floating else [])
        return value

    def _variable(self, name: str) -> str:
        if name in self._symbols.thread_local:
            return self._emit(f"call ptr @llvm.threadlocal.address.p0(ptr @{name})")
        return f"%{name}" if name in self._types else f"@{name}"

    def _address(self, text: str) -> str:
        found = _REFERENCE.match(text)
        if not found:
            return "null"
        base, path = found["base"], found["path"]
        is_pointer = (found["through"] and not found["direct"]) or path.startswith("->")
        address = self._value(base) if is_pointer else self._variable(base)
        if address[0] not in "%@":
            return "null"
        for member in _MEMBER.findall(_BRACKETS.sub("", path)):
            number = self._members.setdefault(member, len(self._members))
            address = self._emit(f"getelementptr %T, ptr {address}, i32 0, i32 {number}")
        if "[" in path or " + " in path:  # an element is not the whole
            address = self._emit(f"getelementptr i8, ptr {self._computed(f' {path}', '*', address)}, i64 0")
        return address

    def _assign(self, target: str, value: str) -> None:
        if not target:
            return
        store = f"store {self._type_of(value)} {value}"
        if self._is_memory(target):
            self._emit(f"{store}, ptr {self._address(target)}, align 8", False)
        elif self._is_register(target):
            self._registers[target] = value
            self._lines.append((f"  {store}, ptr %{target}, align 8{self._suffix}", target))
