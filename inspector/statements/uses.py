"""What statements do with one variable, as far as their text tells."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from inspector.statements.statement import Form, Statement, closing, outermost, split

_ASSIGNMENT = re.compile(r"(?<![<>=!])([-+*/%&|^]|<<|>>)?=(?![=>])")
_SET_HERE = re.compile(r"\s*=(?!=)")
_CHANGED_HERE = re.compile(r"\s*(?:\+\+|--|(?:[-+*%&|^/]|<<|>>)=)")
_STEP = re.compile(r"(?:\+\+|--)(.+)|(.+)(?:\+\+|--)")
_NAME = re.compile(r"(?<![\w.%])(?<!->)[A-Za-z_]\w*")
_MEMBER = re.compile(r"\s*(?:\.(?!\w+\.(?!\w))|->|%(?=\s*[a-z]))\s*(\w+)")
_OPERAND_ENDS = r"(?<=[\w)\]])(?<!\d[eEdD])(?<!\d\.[eEdD])\s*"
# From the loosest to the tightest. Those after the last of a row are no reduction's.
_OPERATORS = (
    r"\?", r"\.n?eqv\.", r"\|\||\.or\.", r"&&|\.and\.", r"\|", r"\^", rf"{_OPERAND_ENDS}&",
    r"[=!/]=|<|(?<!-)>", rf"(?:{_OPERAND_ENDS}|(?<=\d\.)\s*)[-+](?![-+>])", rf"{_OPERAND_ENDS}(?:\*\*?|/)",
)  # fmt: skip
_REDUCING = {"+", "*", "&", "|", "^", "&&", "||", ".and.", ".or.", ".eqv.", ".neqv."}
_INVERSES = {"-": "+", "/": "*"}
_INTRINSIC = re.compile(r"(?:std::)?(?:[fda]?(max|min)[fl01]?|(iand|ior|ieor))(?:<\w+>)?\s*\((#*)\)", re.I)
_DECLARATION = re.compile(
    r"(?!(?:return|call|delete|throw|print|read|write|goto|stop)\b)"
    r"(?:[\w:<>]+[ *&]+[A-Za-z_][][\w ,*#()]*|(?:real|integer|logical|complex|character|type)\b[^=]*)"
)
_COMPARISON = r"[<>]=?(?<!->)|\.[lg][te]\."


class Role(Enum):
    READ = auto()  # or handed to a call
    SET = auto()  # whatever it held
    UPDATE = auto()  # as a reduction would
    CHANGE = auto()  # from what it held, in another way


class Use(NamedTuple):
    statement: Statement
    role: Role
    reference: str  # with its subscripts
    operator: str = ""  # of an update, as a reduction clause names it
    guard: Statement | None = None  # the `if` that makes an assignment an update

    @property
    def subscripts(self) -> str:
        return " ".join(subscripts(self.reference))


def variable_of(expression: str) -> str:
    """`mesh.cells[8].mass` is a part of the variable `mesh.cells.mass`."""
    return re.sub(r"[\[(]#*[\])]|[\s*]", "", outermost(_bare(expression.lstrip("*"))))


def subscripts(reference: str) -> list[str]:
    return [reference[slice(*found.span(1))] for found in re.finditer(r"[\[(](#+)", outermost(reference))]


def names_in(text: str) -> set[str]:
    return {*_NAME.findall(re.sub(r"\.(?:and|or|not|n?eqv?|[lg][te]|ne)\.", " ", text))}


def assignment(statement: Statement) -> tuple[str, str, str] | None:
    """Its target, the operator before `=`, and its value. A loop's is the one that starts its counter."""
    text = statement.text
    if statement.form is Form.LOOP:
        start = re.match(r"for ?\((?:[\w:<> ]*[ *&])?(\w+) ?=([^;]*)|do[ \d,]*(\w+) ?=([^,]*)", text)
        return (start[1] or start[3], "", start[2] or start[4]) if start else None
    if statement.form is not Form.SIMPLE:
        return None
    if found := _ASSIGNMENT.search(outermost(text)) or re.search("()=>", outermost(text)):
        return _bare(text[: found.start()]), found[1] or "", text[found.end() :].strip()
    step = _STEP.fullmatch(text)
    return (_bare(step[1] or step[2]), "-" if "--" in text else "+", "1") if step else None


def is_declaration(statement: Statement) -> bool:
    """One that gives no value."""
    return statement.form is Form.SIMPLE and bool(_DECLARATION.fullmatch(outermost(statement.text)))


def uses_of(variable: str, statements: Sequence[Statement]) -> list[Use]:
    """Within a statement, reads come first."""
    root = re.split(r"\W", variable)[0]
    naming = (each for each in statements if root and root in each.text and each.form is not Form.SCOPE)
    found = [use for each in naming if not is_declaration(each) for use in _uses(each, variable)]
    guards = {use.guard for use in found}
    return [use for use in found if use.statement not in guards]


def depending_on(names: Iterable[str], statements: Sequence[Statement]) -> set[str]:
    """With the variables that the statements work out from those."""
    found = {*names}
    for target, _, value in filter(None, map(assignment, statements)):
        if found & names_in(value):
            found.add(re.split(r"[ *&]", re.split(r"[\[(.%]|->", target)[0].strip())[-1])
    return found


def _references(text: str, variable: str) -> Iterator[tuple[int, int]]:
    root, *members = re.split(r"\.|->|%", variable)
    for found in re.finditer(
        rf"(?:(?<![\w.%])(?<!->)|(?<=this->)|(?<=\.\w\w\.)|(?<=\.\w\w\w\.)){root}\b", text
    ):
        end, rest = found.end(), members
        while True:
            if opening := re.compile(r" ?[\[(]").match(text, end):
                end = closing(text, opening.end() - 1) + 1
            elif (member := _MEMBER.match(text, end)) and rest[:1] == [member[1]]:
                end, rest = member.end(), rest[1:]
            else:
                break
        if not rest:
            yield found.start(), end


def _uses(statement: Statement, variable: str) -> Iterator[Use]:
    text = statement.text
    spans = [*_references(text, variable)]
    target, operator, value = assignment(statement) or ("", "", "")
    inner = target.removeprefix("*").removeprefix("this->")
    written = next((end for start, end in _references(inner, variable) if not start), None)
    if written is None or (written < len(inner) and not _MEMBER.match(inner, written)):
        for start, end in spans:
            is_changed = _CHANGED_HERE.match(text, end) or text[:start].endswith(("++", "--"))
            role = Role.CHANGE if is_changed else Role.SET if _SET_HERE.match(text, end) else Role.READ
            yield Use(statement, role, text[start:end])
    elif statement.form is Form.LOOP:
        yield from (Use(statement, role, target) for role in (Role.SET, Role.READ))
    elif not operator and len(spans) == 1:
        yield _guarded_extreme(statement, target, value) or Use(statement, Role.SET, target)
    elif combiner := _combiner(target, operator, value, len(spans) - 1):
        yield Use(statement, Role.UPDATE, target, combiner)
    else:
        yield from (Use(statement, Role.READ, text[start:end]) for start, end in spans[1:])
        is_recurrence = operator or any(_is_same(text[start:end], target) for start, end in spans[1:])
        yield Use(statement, Role.CHANGE if is_recurrence else Role.SET, target)


def _combiner(target: str, operator: str, value: str, mentions: int) -> str:
    """`mentions` counts the variable's references besides the target."""
    if operator:
        operator = _INVERSES.get(operator, operator)
        return operator if operator in _REDUCING and not mentions else ""
    value = _bare(value)
    if len(choice := split(value, r"\?|(?<!:):(?!:)")) == 3 and mentions == 2:
        chosen = next((each for each in choice[1:] if not _is_same(each, target)), "")
        extreme = (
            _extreme(choice[0], target, chosen) if any(_is_same(each, target) for each in choice) else ""
        )
        return extreme if chosen == choice[1] else {"max": "min", "min": "max"}.get(extreme, "")
    if mentions != 1:
        return ""
    if call := _INTRINSIC.fullmatch(outermost(value)):
        is_argument = any(_is_same(each, target) for each in split(value[slice(*call.span(3))], ","))
        return (call[1] or call[2]).lower() * is_argument
    for pattern in _OPERATORS:
        if signs := [sign.strip() for sign in re.findall(pattern, outermost(value))]:
            terms = zip(["", *signs], split(value, pattern), strict=True)
            combiners = {_INVERSES.get(sign, sign) for sign in signs}
            is_term = any(_is_same(term, target) and sign not in _INVERSES for sign, term in terms)
            return combiners.pop() if is_term and len(combiners) == 1 and combiners <= _REDUCING else ""
    return ""


def _guarded_extreme(statement: Statement, target: str, value: str) -> Use | None:
    """As in `if (x > most) most = x`."""
    guard = statement.parent
    if guard and guard.form is Form.BLOCK:
        guard = guard.parent
    if not (guard and guard.form is Form.IF and "(" in guard.text):
        return None
    condition = guard.text[guard.text.index("(") : guard.text.rfind(")") + 1]
    extreme = _extreme(condition, target, value)
    return Use(statement, Role.UPDATE, target, extreme, guard) if extreme else None


def _extreme(condition: str, target: str, value: str) -> str:
    """Of giving `value` to `target` under that condition."""
    condition = _bare(condition)
    sides, sign = split(condition, _COMPARISON), re.search(_COMPARISON, outermost(condition))
    if sign and len(sides) == 2:
        is_greater = sign[0].startswith((">", ".g"))
        for ordered, names in ((sides, ("min", "max")), (sides[::-1], ("max", "min"))):
            if _is_same(ordered[0], value) and _is_same(ordered[1], target):
                return names[is_greater]
    return ""


def _is_same(one: str, other: str) -> bool:
    return _bare(one).replace(" ", "") == _bare(other).replace(" ", "")


def _bare(expression: str) -> str:
    expression = expression.strip()
    while expression.startswith("(") and closing(expression, 0) == len(expression) - 1:
        expression = expression[1:-1].strip()
    return expression
