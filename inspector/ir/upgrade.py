"""Rewrites what older Clangs print and LLVM 22's parser no longer takes. Every line keeps its number."""

import re

from inspector.ir.syntax import bracket_end, split_operands, split_type

_ONE_TYPE = re.compile("f?add|f?sub|f?mul|[usf]div|[usf]rem|shl|[la]shr|and|x?or|[if]cmp")
_STILL_CONSTANT = re.compile("add|sub|xor|trunc|ptrtoint|inttoptr|bitcast|addrspacecast|getelementptr")
_OTHER = "[zs]ext|fptrunc|fpext|fpto[us]i|[us]itofp|select|fneg|extractvalue|insertvalue"
_OPCODE = f"{_ONE_TYPE.pattern}|{_STILL_CONSTANT.pattern}|{_OTHER}"
_FLAG = "nsw|nuw|exact|inbounds|eq|ne|[uso][gl][te]|[uo]eq|[uo]ne|ord|uno"
_EXPRESSION = re.compile(rf'"[^"]*"|;.*|(?<![-\w.%@$])({_OPCODE})((?: (?:{_FLAG}))*) \(')
_OLD_WORDS = re.compile(r'("[^"\n]*")|\binrange (?=i\d)|(?<![-\w.%@$])(x86_mmx)\b')
_POINTER_SUFFIX = re.compile(r" ?(?:addrspace\(\d+\))?\*| ?\(")


def upgrade(text: str) -> str:
    """Constant expressions that are gone become instructions at the top of their function."""
    lines = _OLD_WORDS.sub(lambda word: word[1] or ("<1 x i64>" if word[2] else ""), text).split("\n")
    hoisted: list[str] = []
    first: int | None = None
    in_function = False
    for index, line in enumerate(lines):
        if line.startswith("define "):
            in_function, first, hoisted = True, None, []
        elif in_function and line.startswith("}"):
            in_function = False
            if first and hoisted:
                lines[first] = " ".join([*hoisted, lines[first]])
        elif in_function and line.startswith("  ") and not line.lstrip().startswith(";"):
            first = first or index
            lines[index] = _without_old_expressions(line, hoisted)
    return "\n".join(lines)


def _without_old_expressions(text: str, hoisted: list[str]) -> str:
    position = 0
    while found := _EXPRESSION.search(text, position):
        position = found.end()
        if not (opcode := found[1]):
            continue
        end = bracket_end(text, position - 1)
        written = text[position : end - 1]
        operands = _without_old_expressions(written, hoisted)
        if _STILL_CONSTANT.fullmatch(opcode) and operands == written:
            position = end
            continue
        if _ONE_TYPE.fullmatch(opcode):
            left, *right = split_operands(operands)
            operands = ", ".join([left, *map(_value_of, right)])
        name = f"%constant.{len(hoisted)}"
        hoisted.append(f"{name} = {opcode}{found[2]} {operands}")
        text, position = text[: found.start()] + name + text[end:], found.start() + len(name)
    return text


def _value_of(operand: str) -> str:
    """Drops the type, which may be a typed pointer such as `void (i8*)*`."""
    position = len(split_type(operand)[0])
    while suffix := _POINTER_SUFFIX.match(operand, position):
        position = bracket_end(operand, suffix.end() - 1) if suffix[0].endswith("(") else suffix.end()
    return operand[position:].strip()
