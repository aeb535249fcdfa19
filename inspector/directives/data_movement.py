"""Without a device, Clang drops the directives that move data, and their `depend` clauses with them."""

import re

from inspector.directives.syntax import MOVES_DATA, parse_directive
from inspector.model.directive import Directive
from inspector.model.location import Location

_PRAGMA = re.compile(r"^[ \t]*#\s*pragma\s+omp\s+(target\b.*)", re.MULTILINE)
_EXCLUSIVE = re.compile(r"\bmutexinoutset(?=\s*:)")  # `taskwait` refuses it, and `inout` orders no less


def has_dependences(directive: Directive) -> bool:
    return directive.name in MOVES_DATA and directive.clause("depend") is not None


def as_taskwaits(preprocessed: str) -> str:
    """Each becomes the `taskwait` that orders the same: both are an empty task with those clauses."""

    def rewrite(pragma: re.Match[str]) -> str:
        directive = parse_directive(pragma[1], Location())
        if not has_dependences(directive):
            return pragma[0]
        depends = (f"depend({arguments})" for name, arguments in directive.clauses if name == "depend")
        nowait = " nowait" if directive.clause("nowait") else ""
        return f"#pragma omp taskwait {_EXCLUSIVE.sub('inout', ' '.join(depends))}{nowait}"

    return _PRAGMA.sub(rewrite, preprocessed)
