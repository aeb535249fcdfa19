"""A smaller module in which the optimiser treats one function as it does in the whole.

Each time that LLVM prints a function, it numbers all metadata of all functions. So the time to print one
after every pass follows the size of its module, and most of that is debug information.
"""

import re
from collections import defaultdict

from inspector.algorithms.graphs import reachable
from inspector.ir.cut import UNIT_LISTS, declaration_of
from inspector.ir.module import Module
from inspector.ir.syntax import GLOBAL

_LOCAL = re.compile(r"\b(?:private|internal) ")
_DISCARDABLE = re.compile(r"\b(?:private|internal|linkonce(?:_odr)?|available_externally) ")
_RECORD = re.compile(r"\n +#dbg_.*")
_LOCATION = re.compile(r",? !dbg !\d+")
_SUBPROGRAM = re.compile(r"distinct !DISubprogram\(.*")
_ITS_TYPES = re.compile(r"(?:scope|retainedNodes|templateParams|declaration|containingType): !\d+(?:, )?")
_SIGNATURE = re.compile(r" type: !\d+")
_DESCRIBED_VARIABLE = re.compile(r"\n@.*, !dbg !\d+.*")


def without_records(ir: str) -> str:
    """Those that say where variables are. They change no code, and would be most of each dump."""
    return _RECORD.sub("", ir)


def with_lines_only(ir: str) -> str:
    """For the optimiser alone. Of the debug information, only the instructions' locations stay in use."""
    ir = UNIT_LISTS.sub("", without_records(ir))
    ir = _SUBPROGRAM.sub(_without_types, ir)
    return _DESCRIBED_VARIABLE.sub(lambda found: _LOCATION.sub("", found[0]), ir)


def _without_types(subprogram: re.Match[str]) -> str:
    """Some passes crash on one that has no signature at all."""
    text = _SIGNATURE.sub(" type: !DISubroutineType(types: !{})", subprogram[0])
    return _ITS_TYPES.sub("", text).replace(", )", ")")


def slice_for(module: Module, name: str) -> str:
    """Keeps what the function uses, and all users of what is local among that: from them the optimiser learns
    arguments and values. This is a good guess and no proof, so compare the result with the whole module's.
    """
    wanted = module.function(name)
    if wanted is None or not wanted.is_definition:
        return with_lines_only(module.text)
    bodies = {f.reference: "\n".join(module.lines[f.first : f.last + 1]) for f in module.functions}
    linkage = {f.reference: f.head for f in module.functions}
    uses = {reference: set(GLOBAL.findall(body)) for reference, body in bodies.items()}
    pinned = []  # what they name must stay a definition
    for reference, variable in module.variables.items():
        uses[reference] = set(GLOBAL.findall(variable.rest))
        if variable.kind != "constant" or uses[reference]:  # users cannot change plain data
            linkage[reference] = variable.qualifiers
        if variable.kind in ("alias", "ifunc") or "blockaddress(" in variable.rest:
            pinned.append(reference)
    users = defaultdict[str, list[str]](list)
    for user, used in uses.items():
        for reference in used:
            users[reference].append(user)

    def users_if(kind: re.Pattern[str], reference: str) -> list[str]:
        return users[reference] if kind.search(linkage.get(reference, "")) else []

    alive = reachable([wanted.reference], lambda each: users_if(_DISCARDABLE, each), set())
    kept = reachable([*alive, *pinned], lambda each: [*uses.get(each, ()), *users_if(_LOCAL, each)], set())
    located = reachable([wanted.reference], lambda each: uses.get(each, ()), set())
    parts, start = [], 0
    for function in module.functions:
        body = bodies[function.reference]
        if function.reference not in kept:
            body = declaration_of(function)
        elif function.reference not in located:
            body = _LOCATION.sub("", body)
        parts += [*module.lines[start : function.first], body]
        start = function.last + 1
    return with_lines_only("\n".join([*parts, *module.lines[start:]]))
