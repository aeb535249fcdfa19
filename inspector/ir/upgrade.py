"""Rewrites what older Clangs print and LLVM 22's parser no longer takes. Every line keeps its number."""

import re

from inspector.ir.syntax import GLOBAL, bracket_end, split_operands, split_type

_ONE_TYPE = re.compile("f?add|f?sub|f?mul|[usf]div|[usf]rem|shl|[la]shr|and|x?or|[if]cmp")
_STILL_CONSTANT = re.compile("add|sub|xor|trunc|ptrtoint|inttoptr|bitcast|addrspacecast|getelementptr")
_OTHER = "[zs]ext|fptrunc|fpext|fpto[us]i|[us]itofp|select|fneg|extractvalue|insertvalue"
_OPCODE = f"{_ONE_TYPE.pattern}|{_STILL_CONSTANT.pattern}|{_OTHER}"
_FLAG = "nsw|nuw|exact|inbounds|eq|ne|[uso][gl][te]|[uo]eq|[uo]ne|ord|uno"
_EXPRESSION = re.compile(rf'"[^"]*"|;.*|(?<![-\w.%@$])({_OPCODE})((?: (?:{_FLAG}))*) \(')
_OLD_WORDS = re.compile(r'("[^"\n]*")|\binrange (?=i\d)|(?<![-\w.%@$])(x86_mmx)\b')
_POINTER_SUFFIX = re.compile(r" ?(?:addrspace\(\d+\))?\*| ?\(")
_VARIABLE = re.compile(rf"({GLOBAL.pattern}) = ((?:[a-z_]+ )*?)(?:global|constant) ((?:\"[^\"]*\"|[^;])*)")
_CONSTRUCTORS = re.compile(r"^(@llvm\.global_ctors = appending global \[)(\d+)( x [^\]]*\] \[)", re.MULTILINE)
_CONSTRUCTOR = "{ i32, ptr, ptr } { i32 0, ptr @old.initialisers, ptr null }"


def upgrade(text: str) -> str:
    """Constant expressions that are gone become instructions at the top of their function.

    Those in a global's initialiser go into a constructor that runs before any other.
    """
    lines = _OLD_WORDS.sub(lambda word: word[1] or ("<1 x i64>" if word[2] else ""), text).split("\n")
    hoisted: list[str] = []
    initialising: list[str] = []
    first: int | None = None
    in_function = False
    for index, line in enumerate(lines):
        if line.startswith("define "):
            in_function, first, hoisted = True, None, []
        elif in_function and line.startswith("}"):
            in_function = False
            if first and hoisted:
                lines[first] = " ".join([*hoisted, lines[first]])
        elif in_function and line[:1].isspace() and line.strip()[:1] not in ("", ";"):
            first = first or index
            lines[index] = _without_old_expressions(line, hoisted)
        elif (variable := _VARIABLE.match(line)) and "thread_local" not in variable[2]:
            name, qualifiers, rest = variable.groups()
            value, *properties = split_operands(rest)
            if (kept := _stored_later(value, name, initialising)) != value:
                lines[index] = f"{name} = {qualifiers}global {', '.join([kept, *properties])}"
    return _with_constructor("\n".join(lines), initialising) if initialising else "\n".join(lines)


def _stored_later(operand: str, address: str, code: list[str]) -> str:
    """A typed constant with zeros for its old expressions. `code` gains the stores that fill them in."""
    if _without_old_expressions(operand, []) == operand:
        return operand
    value = _value_of(operand)
    value_type = operand.removesuffix(value).strip()
    if not value.startswith(("[", "{", "<")):
        code.append(f"store {_without_old_expressions(operand, code)}, ptr {address}, align 1")
        return f"{value_type} zeroinitializer"
    edge = 2 if value.startswith("<{") else 1
    members = (
        _stored_later(member, f"getelementptr ({value_type}, ptr {address}, i32 0, i32 {position})", code)
        for position, member in enumerate(split_operands(value[edge:-edge].strip()))
    )
    return f"{value_type} {value[:edge]}{', '.join(members)}{value[-edge:]}"


def _with_constructor(text: str, code: list[str]) -> str:
    text, listed = _CONSTRUCTORS.subn(lambda old: f"{old[1]}{int(old[2]) + 1}{old[3]}{_CONSTRUCTOR}, ", text)
    if not listed:
        text += f"\n@llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{_CONSTRUCTOR}]"
    return f"{text}\ndefine internal void @old.initialisers() {{ {' '.join(code)} ret void }}\n"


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
