"""A unit's object with its probes. It is made again only if something changes that the unit itself sees."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from inspector.machine.dialect import Dialect, Instruction
from inspector.machine.probes import add_probes, defined_functions
from inspector.model.build import Language, Unit
from inspector.model.directive import Directive
from inspector.model.errors import InputError
from inspector.model.progress import Progress
from inspector.toolchain import cache
from inspector.toolchain.backend import assemble
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.sources import assembly_files

_CALL = re.compile(r"(call|callq|bras|brasl)[ \t]+([^\n#]*[^\s#])")


class _Outline(NamedTuple):
    functions: list[str]
    callees: list[str]
    file_names: list[str]


class ProbedUnit:
    def __init__(self, unit: Unit, triple: str, dialect: Dialect) -> None:
        self._unit, self._triple, self._dialect = unit, triple, dialect
        self._assembly = unit.assembly or ""
        stamps = cache.code_stamp("library_calls", "machine", "toolchain"), find_compiler(None).stamp
        self._key = cache.digest(self._assembly, triple, type(dialect).__name__, stamps)
        self._outline = cache.cached_value((self._key,), ".outline", _Outline, self._read_outline)
        self.functions, self.size = self._outline.functions, len(self._assembly)

    def object(
        self, is_library: Callable[[str], bool], directives: Sequence[Directive], progress: Progress
    ) -> Path:
        """`is_library` tells the callees whose stack use can only be measured from outside."""
        libraries, names = [*filter(is_library, self._outline.callees)], {*self._outline.file_names}
        own = [
            each
            for each in directives
            if any(PurePath(lines.file).name in names for lines in (each.lines, each.function_lines) if lines)
        ]

        def produce(output: Path) -> None:
            edited = add_probes(self._assembly, self._dialect, is_library, own)
            shutil.copyfile(assemble(edited, self._triple, progress), output)

        try:
            return cache.cached((self._key, libraries, own), ".o", produce)
        except InputError:
            if self._unit.language is Language.ASSEMBLY:  # a mistake of the user's is reported at its line
                assemble(self._assembly, self._triple, progress, self._unit.path)
            raise

    def _read_outline(self) -> _Outline:
        calls = (Instruction(0, *call) for call in {*_CALL.findall(self._assembly)})
        return _Outline(
            [*defined_functions(self._assembly)],
            sorted({*filter(None, map(self._dialect.callee, calls))}),
            [PurePath(file).name for file in assembly_files(self._assembly)],
        )
