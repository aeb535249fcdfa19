"""The lexical rules of IR text that several readers need."""

import re

NAME = r'(?:[-a-zA-Z0-9_.$]+|"[^"]*")'  # what follows % or @
FAST_MATH_FLAGS = r"(?:(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )*"
ATTRIBUTE_GROUP = re.compile(r"\nattributes (#\d+) = \{(.*)\}")
LOCAL = re.compile(rf"%{NAME}")
GLOBAL = re.compile(rf"@{NAME}")

_PLAIN_NAME = re.compile(r"[-a-zA-Z._][-a-zA-Z._0-9]*|\d+", re.ASCII)
_NO_INNER_COMMA = re.compile(r'(?:[^"(\[{<]++|[(\[<][^"(\[{<,)\]>]*+[)\]>])*+')
_STRUCTURE = re.compile(r'"[^"]*"|[(\[{<>}\]),]')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_TYPE_START = re.compile(rf"ptr(?: addrspace\(\d+\))?|%{NAME}|\w+")


def unquote(spelling: str) -> str:
    """The text that a name (without its % or @) or a string stands for."""
    if not spelling.startswith('"'):
        return spelling
    if "\\" not in spelling:
        return spelling[1:-1]
    data = _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), spelling[1:-1].encode())
    return data.decode(errors="backslashreplace")


def quote(text: str) -> str:
    spelled = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in text.encode())
    return f'"{"".join(spelled)}"'


def global_reference(name: str) -> str:
    """`@name`, quoted if it must be."""
    return "@" + (name if _PLAIN_NAME.fullmatch(name) else quote(name))


def split_operands(text: str) -> list[str]:
    """Splits at the commas that no bracket or string encloses."""
    if _NO_INNER_COMMA.fullmatch(text):
        return text.split(", ") if text else []
    parts, start, depth = [], 0, 0
    for token in _STRUCTURE.finditer(text):
        mark = token[0]
        if mark == ",":
            if not depth:
                parts.append(text[start : token.start()].strip())
                start = token.end()
        elif mark[0] != '"':
            depth += 1 if mark in "([{<" else -1
    return [*parts, text[start:].strip()]


def bracket_end(text: str, opening: int) -> int:
    """The position just after the bracket that closes the one at `opening`."""
    depth = 0
    for token in _STRUCTURE.finditer(text, opening):
        mark = token[0]
        if mark[0] not in '",':
            depth += 1 if mark in "([{<" else -1
            if not depth:
                return token.end()
    return len(text)


def split_type(text: str) -> tuple[str, str]:
    """The type that `text` starts with, and what follows it."""
    word = _TYPE_START.match(text)
    end = word.end() if word else 0
    if not word or word[0] == "target":
        end = bracket_end(text, end)
    return text[:end], text[end + 1 :]
