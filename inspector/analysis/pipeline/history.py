"""Follows one function through a unit's stages, and through the passes that LLVM runs in and after them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from inspector.analysis.code_maps import Span, compile_listing, function_listing
from inspector.analysis.pipeline.chronicle import Chronicle
from inspector.analysis.pipeline.frames import (
    Frame,
    frame_of_ir,
    frame_of_machine_code,
    inlinings,
    take_decisions,
)
from inspector.analysis.pipeline.result import Form, FunctionHistory, Inlining
from inspector.analysis.pipeline.rows import (
    MACHINE_HEADER,
    DumpReader,
    Row,
    assembly_rows,
    module_rows,
    span_of,
)
from inspector.analysis.pipeline.subject import Subject
from inspector.ir.cut import cut_functions
from inspector.ir.module import Module
from inspector.ir.names import short_name
from inspector.ir.slices import slice_for, with_lines_only, without_records
from inspector.model.build import Language
from inspector.model.errors import InputError
from inspector.model.progress import Progress
from inspector.model.remark import Remark
from inspector.processes.parallel import map_with_progress
from inspector.toolchain.backend import code_generator
from inspector.toolchain.dumps import (
    BackEndDumps,
    OptimiserDumps,
    dump_back_end,
    dump_optimiser,
    optimiser_decisions,
)
from inspector.toolchain.remarks import Decision
from inspector.wording import listed

FRONT_END, CREATED, REMOVED, PRINTER = (
    "front end",
    "made by the optimiser",
    "removed as unused",
    "Assembly Printer",
)

_INLINERS = ("InlinerPass", "AlwaysInlinerPass")
_LAYS_OUT_THE_FRAME = "(prologepilog)"
_UNIQUE_SUFFIX = re.compile(r"(@[-\w.$]+?)(?:\.\d+)+\b")  # LLVM counts these through the whole module


def function_history(subject: Subject, name: str, progress: Progress) -> FunctionHistory:
    unit, chronicle, notes = subject.unit, Chronicle(name), []
    steps: list[Callable[[Subject, str, Progress], object]]
    steps = [partial(_add_stages, chronicle), _follow_back_end, _list]
    optimiser, back_end, listing = map_with_progress(
        lambda step, note: step(subject, name, note), steps, progress
    )
    if optimiser is None and subject.optimised is not None:
        notes.append("The optimiser gave other code when it was run again, so it stands as one stage.")
    if subject.optimised is None and len(unit.stages) == 1 and unit.language is not Language.IR:
        notes.append(
            "The IR came already optimised. For those passes, open the source with the embedded Clang."
        )
    if isinstance(listing, InputError):
        notes.append(f"The back end refuses this IR: {listing.message}")
    elif isinstance(listing, list):
        frame = Frame(None)
        if isinstance(back_end, BackEndDumps):
            frame = _add_back_end(chronicle, back_end, subject, name, progress)
        elif isinstance(back_end, InputError):
            notes.append(f"The back end's passes are not listed: {back_end.message}")
        chronicle.add(PRINTER, listing, frame, Form.ASSEMBLY)

    decisions = optimiser.decisions if isinstance(optimiser, OptimiserDumps) else []
    if not chronicle.rows and (callers := [short_name(d.function) for d in decisions if d.inlined == name]):
        notes.append(f"It has no code of its own: it was inlined into {listed([*dict.fromkeys(callers)])}.")
    ours = [remark for stage in unit.stages for remark in stage.remarks if remark.function == name]
    llvms = _remarks((each for each in decisions if each.function == name), subject.paths)
    return FunctionHistory(
        name=name,
        file=unit.path,
        triple=unit.triple,
        stages=chronicle.stages,
        remarks=llvms + ours,
        notes=notes,
    )


def llvm_remarks(subject: Subject, progress: Progress) -> list[Remark]:
    """Of all the unit's functions."""
    if subject.optimised is None:
        return []
    ir = None if subject.optimiser_reads_source else with_lines_only(subject.unoptimised.text)
    return _remarks(optimiser_decisions(subject.optimiser, ir, progress), subject.paths)


def _remarks(decisions: Iterable[Decision], paths: Mapping[str, str]) -> list[Remark]:
    return [
        Remark(d.pass_name, d.function, d.line, d.action, d.reason, d.rule, paths.get(d.file, d.file))
        for d in dict.fromkeys(decisions)
    ]


def _add_stages(
    chronicle: Chronicle, subject: Subject, name: str, progress: Progress
) -> OptimiserDumps | None:
    unit, optimiser = subject.unit, _follow_optimiser(subject, name, progress)
    touched = _attributes_we_change(subject, name)
    for position, (stage, module) in enumerate(zip(unit.stages, subject.modules, strict=True)):
        rows = module_rows(module, name)
        rows[:0] = (Row(f"; {each}", ";") for each in _attributes(module, name) if each in touched)
        if position == subject.optimised and optimiser:
            _add_optimiser(chronicle, optimiser, subject, name, progress)
            chronicle.restate(rows)
        else:
            is_from_source = position == 0 and len(unit.stages) > 1 and unit.language is not Language.IR
            chronicle.add(FRONT_END if is_from_source else stage.name, rows, frame_of_ir(rows, module.layout))
    return optimiser


def _attributes_we_change(subject: Subject, name: str) -> set[str]:
    """A function's text has only their group's number. On SystemZ they are all that asks for mcount."""
    changed = set[str]()
    for position, modules in enumerate(pairwise(subject.modules), 1):
        if position != subject.optimised and all(module.defines(name) for module in modules):
            before, after = (set(_attributes(module, name)) for module in modules)
            changed |= before ^ after
    return changed


def _attributes(module: Module, name: str) -> list[str]:
    function = module.function(name)
    return function.attributes.spellings() if function and function.is_definition else []


def _follow_optimiser(subject: Subject, name: str, progress: Progress) -> OptimiserDumps | None:
    """A small module is much faster, but counts only if the function comes out as it did in the build."""
    if subject.optimised is None:
        return None
    module, result = subject.unoptimised, subject.modules[subject.optimised]
    if not (module.defines(name) or result.defines(name)):
        return OptimiserDumps([], [])
    inputs: list[Callable[[], str | None]] = [lambda: None]
    if not subject.optimiser_reads_source:
        inputs = [lambda: slice_for(module, name), lambda: with_lines_only(module.text), lambda: module.text]
    wanted = _comparable(module_rows(result, name))
    for make_input in inputs:
        with suppress(InputError):
            found = dump_optimiser(subject.optimiser, make_input(), name, progress)
            if _comparable(DumpReader({}).rows(found.dumps[-1].text)) == wanted:
                return found
    return None


def _comparable(rows: Sequence[Row]) -> list[str]:
    return [_UNIQUE_SUFFIX.sub(r"\1", row.text) for row in rows]


def _follow_back_end(subject: Subject, name: str, progress: Progress) -> BackEndDumps | InputError | None:
    unit, module = subject.unit, subject.modules[-1]
    if not _has_code(module, name):
        return None
    if subject.obstacle:
        return InputError(subject.obstacle)
    ir = without_records(cut_functions(module, [name]))
    try:
        return dump_back_end(
            *code_generator(ir, unit.triple, unit.codegen_flags, subject.options.compiler), name, progress
        )
    except InputError as error:
        return error


def _list(subject: Subject, name: str, progress: Progress) -> list[Row] | InputError | None:
    if not _has_code(subject.modules[-1], name):
        return None
    try:
        listing = function_listing(subject.unit, subject.options, name, progress)
        if span := span_of(listing, name):
            return assembly_rows(listing, span)
        # Only ELF's assembly says where a function ends.
        alone = compile_listing(replace(subject.unit, assembly=None), subject.options, name, False, progress)
        return assembly_rows(alone, Span(name, 1, len(alone.text.splitlines())))
    except InputError as error:
        return error


def _has_code(module: Module, name: str) -> bool:
    function = module.function(name)
    return bool(function and function.is_definition and not function.is_available_externally)


def _add_optimiser(
    chronicle: Chronicle, found: OptimiserDumps, subject: Subject, name: str, progress: Progress
) -> None:
    reader, module = DumpReader(subject.paths), subject.unoptimised
    waiting = [each for each in found.decisions if each.function == name and each.inlined]

    def find_inlinings(before: Sequence[Row], after: Sequence[Row], new: Sequence[Row]) -> list[Inlining]:
        return inlinings(take_decisions(waiting, before, after), new, module, subject.paths)

    for number, dump in enumerate(found.dumps):
        progress("Comparing the passes", number / len(found.dumps))
        rows = reader.rows(dump.text)
        if rows == chronicle.rows:
            continue
        add = partial(chronicle.add, rows=rows, frame=frame_of_ir(rows, module.layout), loop=dump.loop)
        if not rows:
            chronicle.add(REMOVED, rows, Frame(None))
        elif dump.pass_name:
            add(dump.pass_name, find_inlinings=find_inlinings if dump.pass_name in _INLINERS else None)
        elif chronicle.rows:
            chronicle.restate(rows)
        else:
            add(FRONT_END if module.defines(name) else CREATED)


def _add_back_end(
    chronicle: Chronicle, found: BackEndDumps, subject: Subject, name: str, progress: Progress
) -> Frame:
    """Gives the finished frame."""
    reader, module = DumpReader(subject.paths), subject.modules[-1]
    function = module.function(name)
    is_naked = bool(function and "naked" in function.attributes)  # on s390x LLVM counts a save area for it
    finished, is_laid_out = Frame(0 if is_naked else found.frame_bytes, found.is_dynamic), False
    for number, dump in enumerate(found.dumps):
        progress("Comparing the passes", number / len(found.dumps))
        rows = reader.rows(dump.text)
        is_laid_out |= dump.pass_name.endswith(_LAYS_OUT_THE_FRAME)
        if dump.text.startswith(MACHINE_HEADER):
            chronicle.add(
                dump.pass_name, rows, finished if is_laid_out else frame_of_machine_code(rows), Form.MACHINE
            )
        elif dump.pass_name:
            chronicle.add(dump.pass_name, rows, frame_of_ir(rows, module.layout))
        else:
            chronicle.restate(rows)
    return finished
