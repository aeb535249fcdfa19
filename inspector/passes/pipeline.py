"""Runs the passes in Clang's order."""

from collections.abc import Callable

from msgspec.structs import replace

from inspector.ir.canonical import judging
from inspector.ir.module import parse
from inspector.ir.retarget import retarget
from inspector.ir.triples import same_platform
from inspector.model.build import Stage
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import Finding
from inspector.model.options import BuildOptions, Fault
from inspector.model.progress import Progress, no_progress
from inspector.model.remark import Remark
from inspector.passes import entry_exit
from inspector.passes.findings import instrumented_naked_functions, verifier_findings
from inspector.passes.marking import mark
from inspector.passes.tsan.module import add_tsan, add_tsan_constructor, wants_tsan
from inspector.passes.tsan.options import parse_options
from inspector.toolchain.optimiser import WHOLE, Optimise

INPUT, RETARGET, OPTIMISE, RACE_PROBES = "input", "retarget", "optimise", "race probes"

Instrumented = tuple[list[Stage], list[Finding]]

_LEFT_OUT = "function left out"
_PRINTED_BY_LLVM = ("; ModuleID", "source_filename")
_HOOK_CALL = entry_exit.calls_of(entry_exit.HOOKS)


def instrument(
    ir: str,
    options: BuildOptions,
    optimise: Optimise | None = None,
    *,
    path: str = "",
    triple: str | None = None,
    from_front_end: bool = False,
    progress: Progress = no_progress,
) -> Instrumented:
    """Runs the passes that the functions' attributes ask for, and `optimise` at its place among them.

    `triple` retargets the IR. Unless it comes `from_front_end`, which has marked its functions for the
    options' flags, LLVM first judges and upgrades it; IR that LLVM cannot read raises `InputError`.
    """
    parse_options(options.tsan_options)
    _chosen_passes(options, progress)
    if from_front_end:
        unflagged = replace(options, tsan=False, mcount=False, hooks=False, compiler_flags=())
        return _run_passes(ir, unflagged, optimise, triple, progress)

    progress("Reading IR", None)
    with judging(ir, path) as judgement:
        # LLVM takes as long to read the text as the passes do, and most text turns out to need no upgrade.
        worth_trying = ir.startswith(_PRINTED_BY_LLVM) and not optimise and not options.race_probes
        early = _try_passes(ir, options, triple, progress) if worth_trying else None
        judged = judgement()
    stages, findings = (
        early if early and judged.ir is ir else _run_passes(judged.ir, options, optimise, triple, progress)
    )
    return stages, verifier_findings(judged.complaints, parse(judged.ir), path) + findings


def _try_passes(
    ir: str, options: BuildOptions, triple: str | None, progress: Progress
) -> Instrumented | None:
    try:
        return _run_passes(ir, options, None, triple, progress)
    except Cancelled:
        raise
    except Exception:  # the text may be anything; a real fault comes again once LLVM has accepted it
        return None


def _run_passes(
    ir: str, options: BuildOptions, optimise: Optimise | None, triple: str | None, progress: Progress
) -> Instrumented:
    stages = [Stage(INPUT, ir)]
    if triple and not same_platform(parse(ir).triple, triple):
        stages.append(_retargeted(ir, triple))
    if options.race_probes:
        from inspector.passes.race_probes.flang import is_flangs, prepare_flangs_ir
        from inspector.passes.race_probes.module import add_race_probes

        if is_flangs(ir):
            stages.append(prepare_flangs_ir(stages[-1]))
        if options.device:
            from inspector.passes.device import add_device_probes

            stages.append(add_device_probes(stages[-1]))
        probed, findings = add_race_probes(stages[-1].ir, optimise or (lambda ir, _: ir))
        return [*stages, Stage(RACE_PROBES, probed)], findings

    def add_hooks(after_inlining: bool) -> None:
        if entry_exit.wants_hooks(parse(stages[-1].ir), after_inlining):
            progress("Inserting entry and exit hooks", None)
            misplaced = Fault.MCOUNT_AFTER_PROLOGUE in options.faults
            stages.append(entry_exit.add_hooks(stages[-1], after_inlining, misplaced))

    if marked := mark(stages[-1], options):
        stages.append(marked)
    if options.passes:
        for run_pass in _chosen_passes(options, progress):
            stages.append(run_pass(stages[-1]))
        return stages, instrumented_naked_functions(parse(stages[-1].ir))
    add_hooks(after_inlining=False)
    if optimise:
        progress("Optimising", None)
        stages.append(_optimised(stages[-1], optimise))
    if wants_tsan(parse(stages[-1].ir)):
        naked_too = Fault.INSTRUMENT_NAKED in options.faults
        stages.append(add_tsan(stages[-1], parse_options(options.tsan_options), naked_too, progress))
    if options.counters:
        stages.append(_counted(stages[-1], progress))
    add_hooks(after_inlining=True)
    return stages, instrumented_naked_functions(parse(stages[-1].ir))


def _chosen_passes(options: BuildOptions, progress: Progress) -> list[Callable[[Stage], Stage]]:
    """Those of `options.passes`, by opt's names. Each runs whether or not an attribute asks for it."""
    tsan = parse_options(options.tsan_options)
    naked_too = Fault.INSTRUMENT_NAKED in options.faults
    misplaced = Fault.MCOUNT_AFTER_PROLOGUE in options.faults
    known: dict[str, Callable[[Stage], Stage]] = {
        "tsan": lambda stage: add_tsan(stage, tsan, naked_too, progress, with_constructor=False),
        "tsan-module": add_tsan_constructor,
        "ee-instrument": lambda stage: entry_exit.add_hooks(stage, False, misplaced),
        "ee-instrument<post-inline>": lambda stage: entry_exit.add_hooks(stage, True, misplaced),
        "counters": lambda stage: _counted(stage, progress),
    }
    names = options.pass_names
    for name in names:
        if name not in known:
            raise InputError(f"--passes: {name!r} is none of our passes, which are {', '.join(known)}")
        if names.count(name) > 1:
            raise InputError(f"--passes names {name} twice")
    if names and options.counters and "counters" not in names:
        raise InputError("--passes runs only the passes that it names; add counters to them")
    return [known[name] for name in names]


def _counted(stage: Stage, progress: Progress) -> Stage:
    from inspector.passes.counters.insert import add_counters

    progress("Placing counters", None)
    return add_counters(stage)


def _retargeted(ir: str, triple: str) -> Stage:
    result = retarget(parse(ir), triple)
    before, after = parse(ir), parse(result.ir)
    remarks = []
    for function in before.functions:
        if (why := result.refused.get(function.name)) and (declaration := after.function(function.name)):
            place, line = function.location, declaration.first + 1
            remarks.append(Remark(RETARGET, function.name, place.line, _LEFT_OUT, why, why, place.file, line))
    return Stage(RETARGET, result.ir, remarks=remarks)


def _optimised(stage: Stage, optimise: Optimise) -> Stage:
    """The optimiser moves and copies the hooks, so they are found again by their callees."""
    ir = optimise(stage.ir, WHOLE)
    lines = parse(ir).lines if stage.inserted_lines else []
    return Stage(OPTIMISE, ir, [number for number, line in enumerate(lines, 1) if _HOOK_CALL.match(line)])
