"""Builds one input file, in the way that its kind and the chosen compiler call for."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from inspector.building import gcc
from inspector.building.untied import sound_ir
from inspector.elf.archives import elf_files
from inspector.ir.canonical import canonical
from inspector.ir.module import parse
from inspector.ir.reader import read_ir
from inspector.ir.triples import architecture, uses_elf
from inspector.model.build import Language, Stage, Unit
from inspector.model.directive import Directive
from inspector.model.errors import InputError, blaming
from inspector.model.finding import Finding
from inspector.model.options import S390X, BuildOptions, Fault, Level
from inspector.model.progress import Progress
from inspector.passes import pipeline
from inspector.passes.entry_exit import ENTRY, INLINED
from inspector.passes.findings import INDIRECT_CALL_HOOK
from inspector.passes.flags import OPTION_OF_FLAG
from inspector.passes.tsan.function import SANITIZE
from inspector.processes.parallel import map_with_progress
from inspector.resource_files import resource_path
from inspector.toolchain import backend, cache, frontend
from inspector.toolchain.compiler import EMBEDDED_MAJOR_VERSION, Tool, find_compiler
from inspector.toolchain.flags import read_flags
from inspector.toolchain.inputs import Input
from inspector.toolchain.optimiser import WHOLE
from inspector.toolchain.sources import assembly_files, named_sources, read_sources
from inspector.toolchain.targets import HOST_TRIPLE, assembly_triple, is_s390x, linux_triple, triple_of
from inspector.toolchain.text import read_text
from inspector.trace.stack_usage import read_stack_usage

_FOR_THE_BACK_END = re.compile(r"-[mfO]|-Xclang")
# That back end is Clang's, which refuses Fortran's flags.
_FOR_FLANGS_BACK_END = re.compile(r"-O|-m(?!mlir|odule)|-f(no-)?(veclib|unroll-loops|(slp-)?vectorize)")
_LLVMS_TSAN = re.compile(r"-fsanitize=.*thread")  # it would run beside our own pass
# Comments would be two thirds of its assembly. Among probes, packing scalars costs more than it saves.
_FOR_A_CHECK: tuple[str, ...] = ("-O2", "-fno-verbose-asm", "-fno-slp-vectorize")
# Its variables stay in memory, so the dearer way to follow them through registers would find none.
_FOR_A_CHECK += ("-mllvm", "-experimental-debug-variable-locations=false")
_FOR_A_CHECK += ("-mllvm", "-disable-auto-upgrade-debug-info")  # or Clang verifies what it reads twice
_MAKE_STAGES = ("algorithms", "ir", "passes", "model", "toolchain")
_IR_FAULTS = {Fault.MCOUNT_AFTER_PROLOGUE, Fault.INSTRUMENT_NAKED, Fault.INLINE_DIAGNOSTICS}


class Part(msgspec.Struct, frozen=True):
    """What one input adds to a build."""

    unit: Unit
    sources: dict[str, str]
    findings: list[Finding] = []
    directives: list[Directive] = []


def with_faulty_passes(options: BuildOptions, ir: str = "") -> BuildOptions:
    """A fault turns on the pass that it lies in, unless `ir` asks for that itself. Check runs none."""
    faults = () if options.race_probes else options.faults
    if Fault.MCOUNT_AFTER_PROLOGUE in faults:
        options = replace(
            options, mcount=options.mcount or ENTRY + INLINED not in ir, target=options.target or S390X
        )
    if Fault.INSTRUMENT_NAKED in faults and SANITIZE not in ir:
        options = replace(options, tsan=True)
    if Fault.INLINE_DIAGNOSTICS in faults:
        options = replace(options, counters=True)
    return options


def build_unit(source: Input, progress: Progress) -> Part:
    builders = {
        Language.IR: _from_ir,
        Language.ASSEMBLY: _from_assembly,
        Language.BINARY: _from_binary,
        Language.STACK_USAGE: _from_stack_usage,
    }
    try:
        with blaming(source.path):
            part = builders.get(source.language, _from_source)(source, progress)
            return _checked(part, source.options, progress)
    except InputError:
        if source.language is not Language.C or source.path.suffix != ".C":
            raise
    return build_unit(source._replace(language=Language.CXX), progress)  # as compilers take a `.C` file


def build_fortran(sources: Sequence[Input], progress: Progress) -> list[Part]:
    if not sources:
        return []
    from inspector.toolchain.fortran import Compile, compile_fortran, fortran_compiler, plain_code

    def to_code(source: Input, triple: str, compile_with: Compile) -> str:
        if gcc.can_mark(source.options, fortran_compiler(source.options), triple):
            return gcc.fortran_code(source, triple, compile_with, progress)
        return plain_code(source, triple, compile_with)

    def finish(compiled: tuple[Input, str, str], progress: Progress) -> Part:
        source, triple, code = compiled
        path, language, options, _ = source
        flags = _codegen_flags(options, frontend.source_level(options))
        unit = partial(Unit, path=str(path), language=language, triple=triple, codegen_flags=flags)
        if not fortran_compiler(options).is_flang:
            _refuse_ir_passes(replace(options, noinline=()))  # that may be meant for a C file
            texts = named_sources(assembly_files(code), path) | read_sources([path])
            return _checked(Part(unit(assembly=code), texts), options, progress)
        with blaming(path):
            stages, findings = instrumented(code, source, triple, flags, progress)
        files = (name for name in parse(code).metadata.files() if not name.endswith(".mod"))
        return Part(unit(stages=stages), named_sources(files, path) | read_sources([path]), findings)

    return map_with_progress(finish, compile_fortran(sources, to_code, gcc.stamp(), progress), progress)


def build_counter_runtime(units: Sequence[Unit], options: BuildOptions, progress: Progress) -> list[Part]:
    """It is one more unit, so that its frames are seen and changed like the user's own."""
    callers = [unit for unit in units if unit.stages and f"@{INDIRECT_CALL_HOOK}(" in unit.stages[-1].ir]
    if not callers:
        return []
    defines = ("INLINE_DIAGNOSTICS",) if Fault.INLINE_DIAGNOSTICS in options.faults else ()
    own = BuildOptions(target=callers[0].triple, optimisation=2, noinline=options.noinline, defines=defines)
    return [build_unit(Input(resource_path("guest", "counters.c"), Language.C, own), progress)]


def _checked(part: Part, options: BuildOptions, progress: Progress) -> Part:
    if not is_s390x(part.unit.triple) or part.unit.language is Language.STACK_USAGE:
        return part
    from inspector.systemz.findings import code_findings

    return Part(part.unit, part.sources, [*part.findings, *code_findings(part.unit, options, progress)])


def _from_source(source: Input, progress: Progress) -> Part:
    path, language, options, _ = source
    compiler = find_compiler(options.compiler)
    triple = compiler.choose_triple(options.target)
    flags = _codegen_flags(options, frontend.source_level(options))
    unit = partial(Unit, path=str(path), language=language, triple=triple, codegen_flags=flags)
    if compiler.is_embedded or (compiler.is_clang and (options.race_probes or _needs_ir_passes(options))):
        if compiler.is_embedded:
            (ir, files), warnings = sound_ir(source, triple, progress)
        else:
            (ir, files), warnings = frontend.source_to_ir(source, triple, progress), []
            ir = canonical(ir, str(path)).ir
        stages, findings = instrumented(ir, source, triple, flags, progress)
        return Part(unit(stages=stages), read_sources(files), [*warnings, *findings])

    # The user's compiler does all the work, so that its own defects show.
    _refuse_ir_passes(options)
    to_assembly = gcc.c_code if gcc.can_mark(options, compiler, triple) else frontend.source_to_assembly
    assembly, files = to_assembly(source, triple, progress)
    stages = []
    if compiler.is_clang:
        ir = frontend.source_to_finished_ir(source, triple, progress).text
        stages = [Stage("input", canonical(ir, str(path)).ir)]
    return Part(unit(stages=stages, assembly=assembly), read_sources(files))


def optimisers_job(source: Input, progress: Progress) -> tuple[str, Tool] | None:
    """What `build_unit` will optimise, and how, unless one of our passes comes first."""
    options = source.options
    if source.language not in (Language.C, Language.CXX) or options.compiler or options.passes:
        return None
    triple, flags = triple_of(options.target), _codegen_flags(options, frontend.source_level(options))
    return sound_ir(source, triple, progress)[0].text, backend.optimising_tool(triple, flags, None, WHOLE)


def _from_ir(source: Input, progress: Progress) -> Part:
    progress(f"Reading {source.path.name}", None)
    ir = read_ir(source.path)
    asked = {OPTION_OF_FLAG[flag]: True for flag in source.options.compiler_flags if flag in OPTION_OF_FLAG}
    source = source._replace(options=with_faulty_passes(replace(source.options, **asked), ir))
    path, language, options, _ = source
    triple = triple_of(options.target) if options.target else parse(ir).triple or HOST_TRIPLE
    level = frontend.source_level(options)
    if options.optimisation is None and not options.race_probes and " optnone " in ir:
        level = 0  # as the compiler that wrote it would have gone on
    flags = _codegen_flags(options, level)
    stages, findings = instrumented(ir, source, triple, flags, progress)
    triple, assembly = parse(stages[-1].ir).triple or triple, None
    compiler = find_compiler(options.compiler)
    if compiler.is_clang and compiler.major_version < EMBEDDED_MAJOR_VERSION and not options.race_probes:
        if options.mcount or options.hooks or options.tsan or _needs_ir_passes(options):
            raise InputError(
                f"{options.compiler} cannot read the IR that our passes write; give it the source"
            )
        assembly = backend.ir_file_to_assembly(path, triple, flags, compiler, progress)
    unit = Unit(
        path=str(path),
        language=language,
        triple=triple,
        stages=stages,
        assembly=assembly,
        codegen_flags=flags,
    )
    return Part(unit, named_sources(parse(stages[0].ir).metadata.files(), path), findings)


def _from_assembly(source: Input, progress: Progress) -> Part:
    path, language, options, _ = source
    assembly = read_text(path)
    triple = _own_triple(assembly_triple(assembly), options)
    if frontend.is_preprocessed(source):
        assembly = frontend.preprocess_assembly(source, triple, progress)
    unit = Unit(path=str(path), language=language, triple=triple, assembly=assembly)
    return Part(unit, named_sources(assembly_files(assembly), path))


def _from_binary(source: Input, progress: Progress) -> Part:
    path, language, options, _ = source
    progress(f"Reading {path.name}", None)
    files = elf_files(path)
    if not files:
        raise InputError("this archive holds no ELF objects")
    if all(b"__gnu_lto_slim\0" in elf.data and not elf.section(".eh_frame") for elf in files):
        raise InputError("this holds no machine code; compile it without -flto, or with -ffat-lto-objects")
    triple = _own_triple(linux_triple(files[0].architecture), options)
    if not uses_elf(triple):
        raise InputError(f"this is an ELF file, which {triple} does not use")
    from inspector.elf.dwarf.debug_info import DebugInfo

    names = dict.fromkeys(name for elf in files for name in DebugInfo(elf).files())
    return Part(Unit(path=str(path), language=language, triple=triple), named_sources(names, path))


def _from_stack_usage(source: Input, progress: Progress) -> Part:
    names = dict.fromkeys(usage.file for usage in read_stack_usage(source.path))
    unit = Unit(path=str(source.path), language=source.language, triple=HOST_TRIPLE)
    return Part(unit, named_sources(names, source.path))


def _own_triple(found: str | None, options: BuildOptions) -> str:
    """Machine code cannot be moved to another target."""
    wanted = triple_of(options.target)
    if found and options.target and architecture(found) != architecture(wanted):
        raise InputError(f"this is code for {architecture(found)}, and the target is {architecture(wanted)}")
    return wanted if options.target else found or wanted


def instrumented(
    ir: str, source: Input, triple: str, flags: tuple[str, ...], progress: Progress
) -> pipeline.Instrumented:
    path, language, options, _ = source
    from_front_end = language in (Language.C, Language.CXX)  # flang marks no function for our passes
    is_optimised = language is not Language.IR or options.race_probes or options.optimisation is not None

    optimise = backend.optimiser(triple, flags, options.compiler, progress)

    def run_passes() -> pipeline.Instrumented:
        return pipeline.instrument(
            ir,
            options,
            optimise if is_optimised else None,
            path=str(path),
            triple=triple if options.target and language is Language.IR else None,
            from_front_end=from_front_end,
            progress=progress,
        )

    if not options.race_probes:
        return run_passes()
    return cached_stages((ir, source), options.compiler, run_passes)


def cached_stages(
    inputs: tuple[object, ...], compiler: str | None, run_passes: Callable[[], pipeline.Instrumented]
) -> pipeline.Instrumented:
    """Placing race probes is the slowest pass, and a campaign checks one build many times."""
    key = (*inputs, find_compiler(compiler).stamp, cache.code_stamp(*_MAKE_STAGES))
    return cache.cached_value(key, ".stages", tuple[list[Stage], list[Finding]], run_passes)


def _codegen_flags(options: BuildOptions, level: Level) -> tuple[str, ...]:
    """Most flags reach the back end as attributes in the IR, but some only on its command line."""
    wanted = _FOR_FLANGS_BACK_END if find_compiler(options.compiler).is_flang else _FOR_THE_BACK_END
    flags = (flag for flag in read_flags(options.compiler_flags) if wanted.match(flag.name))
    kept = [word for flag in flags if not _LLVMS_TSAN.match(flag.name) for word in flag.words()]
    if options.race_probes:  # the gates are written in AT&T syntax
        kept = [word for word in kept if not word.startswith("-masm=")]
    return (f"-O{level}", *kept, *(_FOR_A_CHECK if options.race_probes else ()))


def _needs_ir_passes(options: BuildOptions) -> bool:
    return bool(options.counters or options.passes or options.noinline or _IR_FAULTS & set(options.faults))


def _refuse_ir_passes(options: BuildOptions) -> None:
    if _needs_ir_passes(options):
        raise InputError(
            "GCC gives no IR, which --counters, --noinline, --passes and this --fault need; use Clang"
        )
