"""Builds what Clang cannot: an untied task that has a variable-length array.

Clang keeps such a task's locals in its descriptor, which has no room for the elements. Either it crashes,
or the program does. OpenMP lets an untied task stay on one thread, so tying it gives a valid execution.
"""

import re

from msgspec.structs import replace

from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.progress import Progress
from inspector.toolchain.frontend import Compiled, source_to_ir
from inspector.toolchain.inputs import Input

# Directives expand macros. This clause is valid wherever `untied` is, and obliges a runtime to nothing.
_AS_TIED = "untied=mergeable"
_CLANG_CRASHED = "frontend command failed"
_PRIVATES_MAP = re.compile(r"@\.omp_task_privates_map\.[^\n]*\{\n.*?\n}", re.DOTALL)
_COMPUTES_A_LENGTH = re.compile(r"= (?:load (?!ptr\b)|call |invoke )")  # else it only moves pointers
_DEFECT = "Clang miscompiles an untied task that has a variable-length array"


def sound_ir(source: Input, triple: str, progress: Progress) -> tuple[Compiled, list[Finding]]:
    """As `source_to_ir`. If the file meets the defect, all its tasks are tied, and a warning says so."""
    place, written = Location(str(source.path)), None
    try:
        written = source_to_ir(source, triple, progress)
        if not _variable_layouts(written.text):
            return written, []
        failure = InputError(f"{_DEFECT}; drop `untied`, or build with --cc gcc", place)
    except InputError as error:
        if _CLANG_CRASHED not in error.message:
            raise
        failure = error
    options = replace(source.options, defines=(*source.options.defines, _AS_TIED))
    try:
        tied = source_to_ir(source._replace(options=options), triple, progress)
    except InputError:
        raise failure from None
    if written and _variable_layouts(written.text) == _variable_layouts(tied.text):
        return written, []  # a task's private pointer to such an array does no harm
    message = (
        f"{_DEFECT}, so the untied tasks of {source.path.name} are built as tied ones. "
        "To build it with Clang yourself, drop `untied`."
    )
    return tied, [Finding(FindingKind.UNCHECKED_CODE, Severity.WARNING, message, (place,))]


def _variable_layouts(ir: str) -> int:
    """How many tasks keep a variable of a variably modified type in their descriptor."""
    return sum(bool(_COMPUTES_A_LENGTH.search(function)) for function in _PRIVATES_MAP.findall(ir))
