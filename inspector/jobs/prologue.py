"""Annotated SystemZ prologues: of whole files, and of one function beside its plain form."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.building.lab import Compiled, Lab, for_systemz
from inspector.ir.module import parse
from inspector.ir.names import demangle, is_named
from inspector.jobs.build import Program, build, is_saved, options_of
from inspector.jobs.choice import findings_about, no_such_function
from inspector.model.build import Unit
from inspector.model.errors import InputError
from inspector.model.finding import Finding, tally
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.processes.parallel import map_with_progress
from inspector.systemz import abi
from inspector.systemz.code import Code, Function
from inspector.systemz.findings import findings_of
from inspector.systemz.prologue import Prologue, describe
from inspector.toolchain.targets import is_host, is_s390x, refuse_other_s390x, triple_of
from inspector.wording import counted


class Refusal(Struct, frozen=True):
    name: str
    reason: str


class Prologues(Struct, frozen=True):
    functions: list[Prologue]
    findings: list[Finding]
    not_retargeted: list[Refusal]

    def __repr__(self) -> str:
        return f"<Prologues of {counted(len(self.functions), 'function')}: {tally(self.findings)}>"


class Comparison(Struct, frozen=True):
    prologue: Prologue  # with its `plain` form, if it has one
    code: Code
    plain_code: Code | None
    findings: list[Finding]


def prologues(
    paths: Program,
    options: BuildOptions | None = None,
    function: str | None = None,
    compare: bool = False,
    progress: Progress = no_progress,
    **keywords: object,
) -> Prologues:
    """Source is compiled for s390x, and other IR retargeted. `function` may be demangled, or an alias."""
    options = options_of(paths, options, keywords)
    flags = options.compiler_flags
    unmet = [flag for flag in abi.NEED_FENTRY if flag in flags and "-mfentry" not in flags]
    if unmet and options.compiler is None:  # GCC does without
        raise InputError(f"{unmet[0]} needs -mfentry")
    refuse_other_s390x(target := triple_of(options.target))
    if not (is_s390x(target) or is_host(target)):
        raise InputError(f"prologues are shown for Linux on s390x only, and not for {target}")
    built = build(paths, options if is_saved(paths) else for_systemz(options), progress)
    for unit in built.units:
        if unit.stages and options.target is None:
            refuse_other_s390x(parse(unit.stages[0].ir).triple, unit.path)
    lab = Lab(built)
    asked = [] if function is None else [function]
    described: list[Prologue] = []
    refusals: list[Refusal] = []
    for unit in built.units:
        names = [name for name in lab.names(unit, progress) if is_named(name, asked)] if asked else None
        compiled, plain = _both(lab, unit, names, compare, progress)
        for position, each in enumerate(compiled.functions):
            progress("Reading prologues", position / len(compiled.functions))
            wanted_as = [name for name in names or () if compiled.named.get(name) is each]
            if wanted_as or not asked:
                described.append(_described(each, wanted_as, compiled, plain))
        refusals += (
            Refusal(*each) for each in compiled.refused.items() if not asked or is_named(each[0], asked)
        )
    if function is None:
        return Prologues(described, built.findings, refusals)
    if described:
        return Prologues(
            described, findings_about(built.findings, {each.name for each in described}), refusals
        )
    if refusals:
        raise _refusal(refusals[0])
    raise no_such_function(function, [name for unit in built.units for name in lab.names(unit, progress)])


def compare_function(lab: Lab, name: str | None, progress: Progress = no_progress) -> Comparison:
    """Compiles that function alone, so the time does not grow with its module. None takes `main`."""
    name = name or lab.first_function(progress)
    compiled, plain = _both(lab, lab.unit_of(name, progress), [name], True, progress)
    if name not in compiled.named:
        raise _refusal(Refusal(name, compiled.refused.get(name, "the back end emits no code for it")))
    prologue = _described(compiled.named[name], [name], compiled, plain)
    findings = findings_of([compiled.named[name]], compiled.unit, compiled.module)
    return Comparison(prologue, compiled.code, plain.code if plain and prologue.plain else None, findings)


def _both(
    lab: Lab, unit: Unit, names: list[str] | None, compare: bool, progress: Progress
) -> tuple[Compiled, Compiled | None]:
    sides = [lab.instrumented, lab.plain] if compare else [lab.instrumented]
    compiled, *plain = map_with_progress(lambda side, progress: side(unit, names, progress), sides, progress)
    assert compiled
    return compiled, plain[0] if plain else None


def _described(function: Function, names: list[str], compiled: Compiled, plain: Compiled | None) -> Prologue:
    """`names` are those by which it was asked for."""
    alias = names[0] if names and function.name not in names else None
    other = describe(plain.named[function.name]) if plain and function.name in plain.named else None
    return replace(
        describe(function), alias=alias, retargeted_from=compiled.retargeted_from or None, plain=other
    )


def _refusal(refusal: Refusal) -> InputError:
    return InputError(f"{demangle(refusal.name)} cannot be viewed as SystemZ: {refusal.reason}")
