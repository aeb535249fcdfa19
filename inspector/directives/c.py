"""The directives of preprocessed C and C++. Only brackets and statements are parsed."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from inspector.directives.preprocessed import own_lines
from inspector.directives.syntax import has_body, parse_directive
from inspector.model.directive import Directive, Lines
from inspector.model.location import Location

_TOKEN = re.compile(
    r'^[ \t]*#.*|(?:u8|[uUL])?R"(?P<delimiter>[^ ()\n]*)\((?s:.*?)\)(?P=delimiter)"'
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|\d[\w.']*|\w+|::|\S""",
    re.MULTILINE,
)
_PRAGMA = re.compile(r"\s*#\s*pragma\s+omp\b")
_CLOSERS = (")", "]", "}")
_NOT_NAMES = frozenset(
    {"__attribute__", "alignas", "decltype", "noexcept", "requires", "throw", "__declspec"}
)
_SCOPES = frozenset({"namespace", "struct", "class", "union"})


class _Function(NamedTuple):
    """As positions among the tokens."""

    start: int
    end: int
    name: str
    is_local: bool  # no other unit can call this unit's copy


def c_directives(text: str, path: str) -> list[Directive]:
    return list(CSource(list(own_lines(text, path))).directives())


class CSource:
    def __init__(self, lines: list[tuple[str, int, str]]) -> None:
        self._lines = lines
        self._offsets = list(accumulate((len(line) + 1 for _, _, line in lines), initial=0))
        self._text = "\n".join(line for _, _, line in lines)
        self._matches = list(_TOKEN.finditer(self._text))
        self.tokens = [match[0].lstrip() for match in self._matches]
        self._partners: dict[int, int] = {}
        opened = []
        for position, token in enumerate(self.tokens):
            if token in ("(", "[", "{"):
                opened.append(position)
            elif token in _CLOSERS and opened:
                self._partners[opened.pop()] = position

    def directives(self) -> Iterator[Directive]:
        functions = list(self._functions())
        unused, mentions = self._unused(functions), Counter(self.tokens)
        for position in range(len(self.tokens)):
            for text in self.texts_at(position):
                file, line = self.place(position)
                function = next((each for each in functions if each.start < position < each.end), None)
                directive = parse_directive(text, Location(file, line, function.name if function else ""))
                if has_body(directive):
                    directive = replace(directive, last_line=self._last_line(position, self.end(position)))
                if function:
                    home, first = self.place(function.start)
                    lines = Lines(home, first, self._last_line(function.start, function.end))
                    directive = replace(
                        directive,
                        function_lines=lines,
                        is_called=mentions[function.name] != 1,
                        is_unreachable=function in unused,
                    )
                yield directive

    def texts_at(self, position: int) -> Iterator[str]:
        """Of a pragma, or of an attribute such as `[[omp::sequence(directive(...), directive(...))]]`."""
        token = self.tokens[position]
        if token[0] == "#" and (pragma := _PRAGMA.match(token)):
            yield token[pragma.end() :]
        elif token == "[" and self.at(position + 1) == "[":
            inside = range(position, self.after(position))
            if "omp" in map(self.at, inside):
                for each in inside:
                    if self.at(each) == "directive" and (end := self._partners.get(each + 1)):
                        yield self._text[self._matches[each + 1].end() : self._matches[end].start()]

    def end(self, position: int) -> int:
        """The last token of the statement that starts here."""
        open_ends: list[str] = []  # an `if` may go on with `else`, and a `do` goes on with `while`
        while True:
            token = self.at(position)
            if token in ("if", "for", "while", "switch"):
                open_ends += [token] if token == "if" else []
                position = self.after(position + 1 + (self.at(position + 1) == "constexpr"))
            elif token == "do":
                open_ends.append(token)
                position += 1
            elif token == "try" or self._is_prefix(position):
                position = self.after(position)
            elif token.isidentifier() and self.at(position + 1) == ":":
                position += 2
            else:
                position = self._after_simple(position)
                while open_ends and not (open_ends[-1] == "if" and self.at(position) == "else"):
                    position = self._after_simple(position) if open_ends.pop() == "do" else position
                if not open_ends:
                    return position - 1
                open_ends.pop()
                position += 1

    def _is_prefix(self, position: int) -> bool:
        token = self.at(position)
        return token.startswith("#") or (token == "[" and self.at(position + 1) == "[")

    def _after_simple(self, position: int) -> int:
        """Past a block with its handlers, or past the next semicolon."""
        if self.at(position) == "{":
            position = self.after(position)
            while self.at(position) == "catch":
                position = self.after(self.after(position + 1))
            return position
        while self.at(position) not in (";", "", *_CLOSERS):
            position = self.after(position)
        return position + (self.at(position) == ";")

    def _functions(self) -> Iterator[_Function]:
        """The outermost ones: a lambda belongs to the function that holds it."""
        position = start = 0
        name = None
        while token := self.at(position):
            if token == "(" and name is None and self.at(position - 1) not in _NOT_NAMES:
                name = "" if "operator" in self.tokens[start:position] else self.at(position - 1)
            elif token == "{" and name is not None:
                end = self.after(position)
                if self.at(end) not in (",", "{"):  # else it initialises a member
                    head = self.tokens[start:position]
                    is_local = not {"static", "inline", "template"}.isdisjoint(head)
                    is_local &= "__attribute__" not in head  # such as `constructor`
                    yield _Function(start, end - 1, name if name.isidentifier() else "", is_local)
                    start, name = end, None
            elif token in (";", "}") or (token == "{" and self._opens_scope(start, position)):
                position = start = position + 1
                name = None
                continue
            elif token[0] == "#" and start == position:
                start += 1
            position = self.after(position)

    def _opens_scope(self, start: int, brace: int) -> bool:
        return self.at(brace - 2) == "extern" or not _SCOPES.isdisjoint(self.tokens[start:brace])

    def _unused(self, functions: list[_Function]) -> set[_Function]:
        """Those that only they themselves, or other such functions, name."""
        mentions, unused = Counter(self.tokens), set[_Function]()
        named_in_pragmas = {*re.findall(r"\w+", " ".join(each for each in mentions if each[0] == "#"))}
        own = {
            function: Counter(self.tokens[function.start : function.end])
            for function in functions
            if function.is_local and function.name and function.name not in named_in_pragmas
        }
        # C++ calls some functions without naming them, such as `begin` in a loop over a range.
        implicit = {"begin", "end", "get", "swap"}
        while found := [each for each in own if mentions[each.name] == own[each][each.name]]:
            for function in found:
                counts = own.pop(function)
                if function.name not in implicit:
                    unused.add(function)
                    mentions -= counts
        return unused

    def at(self, position: int) -> str:
        return self.tokens[position] if 0 <= position < len(self.tokens) else ""

    def after(self, position: int) -> int:
        """Past the token, or past the brackets that it opens."""
        return self._partners.get(position, position) + 1

    def place(self, position: int) -> tuple[str, int]:
        return self._lines[self.spot(self.span(position)[0])[0]][:2]

    def spot(self, offset: int) -> tuple[int, int]:
        """Which of the lines holds that character of their text, and at which column."""
        index = bisect_right(self._offsets, offset) - 1
        return index, offset - self._offsets[index]

    def span(self, position: int) -> tuple[int, int]:
        return self._matches[position].span()

    def _last_line(self, start: int, end: int) -> int:
        """In the file of `start`, which an included file may interrupt."""
        file = self.place(start)[0]
        places = map(self.place, range(min(end, len(self.tokens) - 1), start - 1, -1))
        return next(line for name, line in places if name == file)
