"""Races that come of where the memory lies: bits in one word, or one static copy for all threads."""

import re

from inspector.model.cause import Cause, CauseKind
from inspector.races.diagnosis.conflict import Conflict
from inspector.races.race import Access
from inspector.statements.code import Code
from inspector.statements.statement import Statement, outermost, split
from inspector.statements.uses import Role

_BIT_REFERENCE = re.compile(r"\b(?:_Bit_reference|__bit_reference)\b")
_BITSET = re.compile(r"std::(?:\w+::)*bitset\b")
_LIBRARYS = re.compile(r"the hidden state of (\w+)|(signgam)")
_GFORTRANS = re.compile(r"(\w+)(?:\.\d+)+")


def storage_cause(conflict: Conflict, symbol: tuple[str, int] | None) -> Cause | None:
    """`symbol` is the one that the memory lies in."""
    return _packed(conflict) or _hidden(conflict, symbol) or (_static_local(conflict) if symbol else None)


def _packed(conflict: Conflict) -> Cause | None:
    race = conflict.first
    functions = [access.stack.places[0].function for access in race.accesses]
    if any(map(_BIT_REFERENCE.search, functions)):
        text = (
            "`std::vector<bool>` packs its elements into words, so writes to different elements race too: "
            "use `std::vector<char>`."
        )
    elif any(map(_BITSET.match, functions)):
        text = "`std::bitset` packs its bits into words, so writes to different bits race too."
    else:
        fields = race.memory.part.type.bit_fields() if race.memory.part else []
        one, other = (_fields_at(conflict, access, fields) for access in race.accesses)
        if not (one and other and one.isdisjoint(other)):
            return None
        text = (
            f"The bit-fields `{min(one)}` and `{min(other)}` share a word, which a write to either rewrites: "
            "make them whole members, or part them with a field of width 0."
        )
    return Cause(CauseKind.PACKED_BITS, text, conflict.variable)


def _fields_at(conflict: Conflict, access: Access, fields: list[str]) -> set[str]:
    statements = conflict.sources.code(access.place.file).on_line(access.place.line) if fields else []
    return {name for each in statements for name in re.findall(r"\w+", each.text) if name in fields}


def _hidden(conflict: Conflict, symbol: tuple[str, int] | None) -> Cause | None:
    race = conflict.first
    names = (race.element.expression, *(access.name for access in race.accesses))
    if state := next(filter(None, map(_LIBRARYS.fullmatch, names)), None):
        function = state[1] or "lgamma"
        cure = (
            "" if function in ("getenv", "setlocale") else f": call the reentrant form, as in `{function}_r`"
        )
        return Cause(CauseKind.HIDDEN_STATIC, f"`{function}` keeps one hidden static for all threads{cure}.")
    made = _GFORTRANS.fullmatch(symbol[0]) if symbol and not race.memory.origin else None
    code = conflict.sources.code(race.later.place.file)
    if not (made and code.is_fortran) or re.search(rf"(?i)\b{made[1]}\b", code.text):
        return None
    text = "The compiler keeps this in a hidden static variable, which all threads share."
    if made[1] == "slen":
        text = (
            "gfortran keeps the length of a function's deferred-length result in a hidden static variable, "
            "which all threads share: use a subroutine, or a fixed length."
        )
    return Cause(CauseKind.HIDDEN_STATIC, text)


def _static_local(conflict: Conflict) -> Cause | None:
    """Only where each thread passes the declaration, and so seems to have a variable of its own."""
    origin, access, sources = conflict.first.memory.origin, conflict.first.later, conflict.sources
    if not origin or not (function := (code := sources.code(origin.file)).function_at(origin.line)):
        return None
    first, last = code.line_at(function.start), code.line_at(function.stop)
    inside = [
        place for place in access.stack.places if place.file == origin.file and first <= place.line <= last
    ]
    constructs = [each for each in sources.nest(inside) if each.noun]
    if not inside or any(each.lines.first > origin.line for each in constructs) or not conflict.nest(access):
        return None
    name = re.split(r"\W", conflict.variable)[0]
    if code.is_fortran:
        why = _why_saved(code, function, name)
    else:
        why = "is `static`" * any(re.search(r"\bstatic\b", each.text) for each in code.on_line(origin.line))
    if not why:
        return None
    found = [use for race in conflict.races for each in race.accesses for use in conflict.uses_at(each)]
    if found and all(use.role is Role.UPDATE for use in found):
        cure, operator = "its updates need `atomic`", found[0].operator
    else:
        local = "drop `static`" if not code.is_fortran else "make it an ordinary local"
        cure, operator = f"if each needs its own, {local}, or declare it `threadprivate`", ""
    text = f"`{name}` {why}, so all threads share one copy: {cure}."
    return Cause(CauseKind.STATIC_LOCAL, text, name, operator, place=origin)


def _why_saved(code: Code, procedure: Statement, name: str) -> str:
    named = re.compile(rf"\b{name}\b")
    for statement in (each for each in code.inside(procedure) if each.parent is procedure):
        head, _, entities = statement.text.rpartition("::")
        if statement.text == "save":
            return "is SAVE"
        if not named.search(entities):
            continue
        if re.match(r"common\b", statement.text):
            return ""
        if re.search(r"^save\b|, ?save\b", statement.text):
            return "is SAVE"
        if re.match(r"data [^=]*/", statement.text):
            return "is implicitly SAVE, because a DATA statement initialises it"
        if head and any(named.match(each) and "=" in outermost(each) for each in split(entities, ",")):
            return "is implicitly SAVE, because its declaration initialises it"
    return "is a local that the compiler made static, as if it were SAVE"
