"""Parses the expressions that a user types, in C and C++ or in Fortran."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from inspector.model.errors import InputError

Node = tuple[Any, ...]  # its kind, and then its operands

_TOKEN = re.compile(
    r"""\s*(0[xX][\da-fA-F]+[uUlL]*|(?:\d+\.(?![a-zA-Z]{2,5}\.)\d*|\.\d+|\d+)(?:[eEdD][-+]?\d+)?(?:_\w+|[fFuUlL]*)
    |(?:::)?[^\W\d][\w$]*(?:::[^\W\d][\w$]*)*|'\\?.'|\.[a-zA-Z]{2,5}\.(?#Fortran)
    |->|<<|>>|[<>=!/]=|&&|\|\||\*\*(?#Fortran)|\S)""".replace("\n    ", "")
)
_C_TOKEN = re.compile(re.sub(r"\|[^|]*\(\?#Fortran\)", "", _TOKEN.pattern))
_LEVELS = ("@", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", "**")
_BINDING = {operator: level for level, words in enumerate(_LEVELS) for operator in words.split()}
_FORTRAN_WORDS = {
    ".or.": "||",
    ".and.": "&&",
    ".not.": "!",
    ".eq.": "==",
    ".ne.": "!=",
    "/=": "!=",
    ".lt.": "<",
    ".le.": "<=",
    ".gt.": ">",
    ".ge.": ">=",
    "%": ".",
    ".true.": "true",
    ".false.": "false",
}
_CONSTANTS = {"true": True, "false": False, "NULL": 0, "nullptr": 0}
_TYPE_WORDS = frozenset({"char", "short", "int", "long", "signed", "unsigned", "float", "double", "size_t"})
_ESCAPES = {"n": "\n", "t": "\t", "0": "\0", "r": "\r"}
_LONGEST = 1000


@lru_cache(maxsize=1024)
def parse(text: str, is_fortran: bool) -> Node:
    if len(text) > _LONGEST:
        raise InputError(f"an expression may have at most {_LONGEST:,} characters")
    parser = _Parser(text, is_fortran)
    try:
        node = parser.conditional()
    except RecursionError:
        raise InputError("the expression is nested too deeply") from None
    parser.expect("")
    return node


def split_list(text: str) -> list[str]:
    """At the commas and semicolons that lie outside all brackets."""
    items, depth = [""], 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if letter in ",;" and depth <= 0:
            items.append("")
        else:
            items[-1] += letter
    return [item.strip() for item in items if item.strip()]


def names_in(node: Node) -> list[str]:
    """Of variables, from left to right."""
    if node[0] == "name":
        return [node[1]]
    return [name for part in node[1:] if isinstance(part, tuple) for name in names_in(part)]


class _Parser:
    def __init__(self, text: str, is_fortran: bool) -> None:
        self._text, self._is_fortran = text, is_fortran
        tokens = _TOKEN.findall(text.lower()) if is_fortran else _C_TOKEN.findall(text)
        self._tokens = [
            "",
            *(_FORTRAN_WORDS.get(each, each) if is_fortran else each for each in tokens[::-1]),
        ]

    def expect(self, token: str) -> None:
        if not self._take(token):
            raise self._error(repr(token) if token else "its end")

    def conditional(self) -> Node:
        node = self._binary(0)
        if not self._take("?"):
            return node
        chosen = self.conditional()
        self.expect(":")
        return "?", node, chosen, self.conditional()

    def _binary(self, level: int) -> Node:
        node = self._unary()
        while _BINDING.get(self._tokens[-1], -1) >= level:
            operator = self._tokens.pop()
            node = "binary", operator, node, self._binary(_BINDING[operator] + (operator != "**"))
        return node

    def _unary(self) -> Node:
        if (operator := self._tokens[-1]) and operator in "-+!~*&":
            self._tokens.pop()
            level = _BINDING["==" if operator == "!" else "**"]
            return "unary", operator, self._binary(level) if self._is_fortran else self._unary()
        if operator == "(" and self._tokens[-2] in _TYPE_WORDS and not self._is_fortran:
            words = [self._tokens.pop()]
            while self._tokens[-1] in _TYPE_WORDS or self._tokens[-1] == "*":
                words.append(self._tokens.pop())
            self.expect(")")
            return "cast", " ".join(words[1:]), self._unary()
        node = self._primary()
        while True:
            if self._take("["):
                node = "index", node, self._subscript()
                self.expect("]")
            elif self._take("("):
                node = "call", node, *self._arguments()
            elif self._take(".") or self._take("->"):
                if not self._tokens[-1].isidentifier():
                    raise self._error("a member's name")
                node = "member", node, self._tokens.pop()
            else:
                return node

    def _arguments(self) -> list[Node]:
        found = [] if self._tokens[-1] == ")" else [self._subscript()]
        while self._take(","):
            found.append(self._subscript())
        self.expect(")")
        return found

    def _subscript(self) -> Node:
        first = None if self._tokens[-1] == ":" else self.conditional()
        if not self._take(":") and first:
            return first
        return "section", first, None if self._tokens[-1] in ("]", ")", ",") else self.conditional()

    def _primary(self) -> Node:
        if self._take("("):
            node = self.conditional()
            self.expect(")")
            return node
        token = self._tokens[-1]
        if token in _CONSTANTS:
            return "number", _CONSTANTS[self._tokens.pop()]
        if re.match(r"\.?\d", token):
            return "number", self._number(self._tokens.pop().lower())
        if len(token) > 2 and token[0] == "'":
            letter = self._tokens.pop()[-2]
            return "number", ord(_ESCAPES.get(letter, letter) if len(token) > 3 else letter)
        if re.match(r"(::)?\w", token):
            return "name", self._tokens.pop()
        raise self._error("a name or a number")

    def _number(self, token: str) -> int | np.floating[Any]:
        if token.startswith("0x"):
            return int(token.rstrip("ul"), 16)
        digits, _, kind = token.partition("_")
        if (whole := digits.rstrip("ul")).isdecimal():
            return int(whole, 8 if re.fullmatch("0[0-7]+", whole) and not self._is_fortran else 10)
        is_single = ("d" not in digits and kind in ("", "4")) if self._is_fortran else digits.endswith("f")
        return (np.float32 if is_single else np.float64)(digits.rstrip("ful").replace("d", "e"))

    def _take(self, token: str) -> bool:
        if is_there := self._tokens[-1] == token:
            self._tokens[-1:] = [] if token else [""]
        return is_there

    def _error(self, wanted: str) -> InputError:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "its end"
        return InputError(f"cannot read the expression {self._text!r}: expected {wanted}, but found {found}")
