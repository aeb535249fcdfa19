"""Finds a function's SystemZ code, plain and instrumented, whatever the build's own target is."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from inspector.building.program import disarmed
from inspector.building.units import build_unit
from inspector.ir.cut import cut_functions
from inspector.ir.module import Module, parse
from inspector.ir.names import demangle
from inspector.ir.retarget import retarget
from inspector.ir.triples import architecture, is_linux
from inspector.machine.probes import defined_functions
from inspector.model.build import Build, Language, Unit
from inspector.model.errors import InputError
from inspector.model.options import S390X, BuildOptions, Fault
from inspector.model.progress import Progress
from inspector.passes.flags import ATTRIBUTE_OF_FLAG
from inspector.passes.pipeline import INPUT, OPTIMISE, RETARGET
from inspector.systemz import variants
from inspector.systemz.code import Code, Function, assembled, by_name, unit_code
from inspector.toolchain.backend import ir_to_assembly
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.inputs import read_inputs
from inspector.toolchain.targets import S390X_TRIPLE, is_s390x, refuse_other_s390x

_PACKED = "-mpacked-stack"
_SOURCES = (Language.C, Language.CXX)
_INSTRUMENTING_FLAG = re.compile(
    r"-pg$|-finstrument-function|-fsanitize=|-fxray-|-m(fentry|nop-mcount|record-mcount)"
)


class Compiled(NamedTuple):
    functions: list[Function]  # static ones of several files may share a name
    named: dict[str, Function]
    code: Code
    unit: Unit
    module: Module | None = None  # the IR that it came from, which says what hooks it should have
    retargeted_from: str = ""  # an architecture
    refused: dict[str, str] = {}  # noqa: RUF012  # why a function could not be retargeted, by name


class Lab:
    """Keeps what it has compiled. One thread at a time may use each of `instrumented` and `plain`."""

    def __init__(self, build: Build, flags: Sequence[str] = ()) -> None:
        """`flags` come on top of the build's. For a saved build, no file is read, and no compiler
        or flag that it names is used."""
        self._build = build if build.paths else disarmed(build)
        self._options = build.options  # to read, and never to compile with
        self._flags = tuple(flags)
        self._rebuilt: dict[tuple[int, bool], Unit | None] = {}  # by the identity of the unit
        self._modules: dict[str, Module] = {}  # by text
        self._failure = "they need source or IR"  # why flags could not be applied
        self._read: dict[int, Compiled] = {}  # by the identity of the unit

    def first_function(self, progress: Progress) -> str:
        """`main`, if there is one."""
        units = [unit for unit in self._build.units if unit.stages or unit.language is not Language.BINARY]
        names = [name for unit in units or self._build.units for name in self.names(unit, progress)]
        if not names:
            raise InputError(
                "no function is defined here" if self._build.paths else "this trace holds no code"
            )
        return "main" if "main" in names else names[0]

    def unit_of(self, name: str, progress: Progress) -> Unit:
        for unit in self._build.units:
            if (unit.stages or is_s390x(unit.triple) or unit.assembly) and name in self.names(unit, progress):
                return unit
        if (units := self._build.units) and all(
            not each.stages and not is_s390x(each.triple) for each in units
        ):
            return units[0]  # which will say what it is
        raise InputError(f"{demangle(name)} has no SystemZ code here: it is inlined, or defined elsewhere")

    def names(self, unit: Unit, progress: Progress) -> list[str]:
        if unit.stages:
            module = self._module(unit.stages[-1].ir)
            return [*(function.name for function in module.functions), *module.function_aliases]
        if unit.assembly and architecture(unit.triple) != S390X:
            return sorted(defined_functions(unit.assembly))
        return list(self._whole(unit, progress).named)

    def instrumented(self, unit: Unit, names: Sequence[str] | None, progress: Progress) -> Compiled:
        """At least the functions in `names`, as the build's options make them. None asks for all."""
        refuse_other_s390x(unit.triple, unit.path)
        if self._flags or not is_s390x(unit.triple):
            rebuilt = self._rebuild(unit, False, progress)
            if rebuilt is None and self._flags and self._has_final_code(unit):
                raise InputError(f"the options cannot be applied: {self._failure}")
            if rebuilt and set(names or ()) <= set(self.names(rebuilt, progress)):
                unit = rebuilt
        if self._has_final_code(unit):
            return self._whole(unit, progress)
        return self._compile(unit, unit.stages[-1].ir, names, False, progress)

    def plain(self, unit: Unit, names: Sequence[str] | None, progress: Progress) -> Compiled | None:
        """The same without instrumentation; None if there is none, or if it cannot be taken out."""
        refuse_other_s390x(unit.triple, unit.path)
        options = self._options
        if _uninstrumented(options) != options and (rebuilt := self._rebuild(unit, True, progress)):
            if self._has_final_code(rebuilt):
                return self._whole(rebuilt, progress)
            # Without its hooks a function may be inlined everywhere.
            if names is None or set(names) <= set(self.names(rebuilt, progress)):
                return self._compile(rebuilt, rebuilt.stages[-1].ir, names, True, progress)
        if not unit.stages:
            return None
        final = unit.stages[-1].ir if names is None else self._cut(unit.stages[-1].ir, names)
        if not (options.has_counters or variants.is_instrumented(final)):
            return None
        before = [stage for stage in unit.stages if stage.name in (INPUT, RETARGET, OPTIMISE)]
        return self._compile(unit, (before or unit.stages)[-1].ir, names, True, progress)

    def _has_final_code(self, unit: Unit) -> bool:
        """Another compiler's own code must be shown, and not what ours makes of its IR."""
        is_others = unit.assembly is not None and self._options.compiler is not None
        return not unit.stages or (is_others and is_s390x(unit.triple))

    def _rebuild(self, unit: Unit, plain: bool, progress: Progress) -> Unit | None:
        """Source compiled for s390x is the real thing, where retargeted IR only comes close."""
        key = (id(unit), plain)
        if key not in self._rebuilt and self._build.paths and unit.language in _SOURCES:
            try:
                self._rebuilt[key] = self._build_source(unit, plain, progress)
            except InputError as error:  # such as for a header that only the host has
                self._rebuilt[key], self._failure = None, str(error)
        return self._rebuilt.get(key)

    def _build_source(self, unit: Unit, plain: bool, progress: Progress) -> Unit | None:
        """Of a file that is listed with several sets of flags, the variant that has most of the functions."""
        built = []
        for source in read_inputs(self._build.paths, for_systemz(self._build.options)):
            if str(source.path) == unit.path:
                options = replace(source.options, compiler_flags=source.options.compiler_flags + self._flags)
                options = _uninstrumented(options) if plain else options
                built.append(build_unit(source._replace(options=options), progress).unit)
        if len(built) > 1:
            wanted = set(self.names(unit, progress))
            built.sort(key=lambda variant: len(wanted.difference(self.names(variant, progress))))
        return built[0] if built else None

    def _whole(self, unit: Unit, progress: Progress) -> Compiled:
        refuse_other_s390x(unit.triple, unit.path)
        name = Path(unit.path).name
        if unit.language is Language.STACK_USAGE:
            raise InputError(f"{name} lists frame sizes, and holds no code")
        if not is_s390x(unit.triple):
            raise InputError(f"{name} is {architecture(unit.triple)} code, with no IR to retarget to SystemZ")
        if id(unit) not in self._read:
            code = replace(unit_code(unit, progress), is_packed=_PACKED in unit.codegen_flags)
            module = self._module(unit.stages[-1].ir) if unit.stages else None
            functions = code.functions()
            self._read[id(unit)] = Compiled(functions, by_name(functions), code, unit, module)
        return self._read[id(unit)]

    def _compile(
        self, unit: Unit, ir: str, names: Sequence[str] | None, plain: bool, progress: Progress
    ) -> Compiled:
        options, refused = self._build.options, _left_out(unit)
        aliases = self._module(ir).function_aliases
        if names is not None:
            ir = self._cut(ir, names)
        if not is_s390x(unit.triple):
            retargeted = retarget(Module(ir), S390X_TRIPLE)
            ir, refused = retargeted.ir, refused | retargeted.refused
            if Fault.MCOUNT_AFTER_PROLOGUE not in self._options.faults:
                ir = variants.with_mcount_in_prologue(ir)
        ir = variants.without_instrumentation(ir) if plain else ir
        ir = variants.with_flags(ir, self._flags)
        is_own = is_s390x(unit.triple)
        flags = [flag for flag in unit.codegen_flags if is_own or flag.startswith("-O")]
        assembly = ir_to_assembly(ir, S390X_TRIPLE, flags, options.compiler if is_own else None, progress)
        code = replace(assembled(assembly, progress), is_packed=ATTRIBUTE_OF_FLAG[_PACKED] in ir)
        functions = code.functions()
        named = by_name(functions)
        named |= {alias: named[name] for alias, name in aliases.items() if name in named}
        refused |= {alias: refused[aliases[alias]] for alias in names or () if aliases.get(alias) in refused}
        return Compiled(functions, named, code, unit, Module(ir), self._origin(unit), refused)

    def _module(self, ir: str) -> Module:
        """`parse` remembers too few modules for a build of several units and stages."""
        if ir not in self._modules:
            self._modules[ir] = parse(ir)
        return self._modules[ir]

    def _cut(self, ir: str, names: Sequence[str]) -> str:
        module = self._module(ir)
        functions = filter(None, (module.function(module.function_aliases.get(name, name)) for name in names))
        return cut_functions(module, [function.name for function in functions if function.is_definition])

    def _origin(self, unit: Unit) -> str:
        is_moved = any(stage.name == RETARGET for stage in unit.stages)
        triple = self._module(unit.stages[0].ir).triple if is_moved else unit.triple
        if not triple or is_s390x(triple):
            return ""
        return architecture(triple) if is_linux(triple) else triple


def for_systemz(options: BuildOptions) -> BuildOptions:
    """A GCC for another target gives way to the embedded Clang."""
    compiler = find_compiler(options.compiler)
    fits = compiler.is_clang or is_s390x(compiler.triple or "")
    target = options.target if options.target and is_s390x(options.target) else S390X
    return replace(options, target=target, compiler=options.compiler if fits else None)


def _uninstrumented(options: BuildOptions) -> BuildOptions:
    flags = tuple(flag for flag in options.compiler_flags if not _INSTRUMENTING_FLAG.match(flag))
    off = dict.fromkeys(("tsan", "mcount", "hooks", "counters", "race_probes"), False)
    return replace(options, compiler_flags=flags, passes=(), **off)


def _left_out(unit: Unit) -> dict[str, str]:
    stages = (stage for stage in unit.stages if stage.name == RETARGET)
    return {remark.function: remark.reason for stage in stages for remark in stage.remarks}
