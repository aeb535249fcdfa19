"""The steps from unoptimised IR to the IR of a Check."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from inspector.ir.instructions import CALLS, parse_call
from inspector.ir.module import Function, Module, parse
from inspector.ir.names import demangle
from inspector.model.build import Stage
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.passes.captures import Captures
from inspector.passes.editor import Editor
from inspector.passes.race_probes import hooks
from inspector.passes.race_probes.accesses import AccessProber
from inspector.passes.race_probes.calls import track_calls
from inspector.passes.race_probes.constructs import SIMD_MARK
from inspector.passes.race_probes.flushes import number_flushes
from inspector.passes.race_probes.gates import add_gates
from inspector.passes.race_probes.hoisting import Hoister, plain_probes
from inspector.passes.race_probes.hooks import Hooks
from inspector.passes.race_probes.iterations import IterationMarker
from inspector.passes.race_probes.locals import Locals
from inspector.passes.race_probes.shared_variables import declare_tagged_variables, tag_shared_variables
from inspector.passes.race_probes.simd import SimdMarker
from inspector.passes.race_probes.unset import UnsetChecker
from inspector.passes.race_probes.variables import Variables
from inspector.passes.race_probes.versions import mark_thread_dependence
from inspector.passes.race_probes.waiting import awaited_loads, endless_loops
from inspector.passes.tsan.function import NO_CHECKING, OPTED_OUT, SANITIZE
from inspector.passes.tsan.module import CONSTRUCTOR
from inspector.toolchain.optimiser import INLINING, TIDYING, WHOLE, Optimise

# Once the probes name their variables, these would only slow every later step down.
_VARIABLE_RECORD = re.compile(r"\n +#dbg_.*")
# So would what `using` declares, which in C++ is hundreds of a library's functions in each file.
_IMPORTED_NAMES = re.compile(r"(= distinct !DICompileUnit\(language: DW_LANG_C.*), imports: !\d+")
# A call of the runtime is known by its return address, like a probe.
_RUNTIME_DECLARATION = re.compile(
    r"^declare .*?@(?:__kmpc|__tgt|omp|pthread|P?MPI|mpi)_\w+\(.*\)(?: local_unnamed_addr)?(?=(?: #\d+)?$)",
    re.MULTILINE,
)
_HOOK_REQUESTS = ("instrument-function-entry", "instrument-function-exit")
# Probes break the first promise, and the rest would only hold the optimiser back or add hooks.
_DROPPED_ATTRIBUTES = (
    "memory",
    "optnone",
    SANITIZE,
    *_HOOK_REQUESTS,
    *(f"{h}-inlined" for h in _HOOK_REQUESTS),
)


def add_race_probes(ir: str, optimise: Optimise, keeps_variables: bool = False) -> tuple[str, list[Finding]]:
    """Gives the finished IR, and a note on each function that is not checked."""
    module = parse(ir)
    exemptions = dict(_exemptions(module))
    notes = [_note(function, why) for function in module.functions if (why := exemptions.get(function.name))]
    if module.function(CONSTRUCTOR):  # LLVM's own probes are there, and the guest serves them
        return ir, notes
    ir = _RUNTIME_DECLARATION.sub(r"\g<0> nomerge", number_flushes(ir))
    ir = _IMPORTED_NAMES.sub(r"\1", ir)
    ir = mark_thread_dependence(ir, exemptions.keys())
    ir = _Step(ir, exemptions).for_each(_Step.mark_simd_loops, "!llvm.loop") if SIMD_MARK in ir else ir
    ir = _Step(ir, exemptions).for_each(_Step.mark_worksharing_loops, "_init_")
    ir = _Step(ir, exemptions).for_each(_Step.probe_accesses)
    ir = ir if keeps_variables else _VARIABLE_RECORD.sub("", ir)
    if (probe := f"@{hooks.ACCESS}(") in ir:
        ir = _Step(optimise(ir, INLINING), exemptions).for_each(_Step.drop_private_probes, probe)
    ir = optimise(ir, WHOLE)
    if (hoisted := _Step(ir, exemptions).for_each(_Step.hoist, probe)) != ir:
        ir = optimise(hoisted, TIDYING)
    return _Step(ir, exemptions).for_each(_Step.probe_calls), notes


class _Step:
    """One edit of the whole module."""

    def __init__(self, ir: str, exemptions: dict[str, str]) -> None:
        self._editor = Editor(Stage("", ir), "race probes")
        self._calls = Hooks(self._editor)
        self._variables = Variables(self._editor.module)
        self._exemptions = exemptions

    @cached_property
    def _unset(self) -> UnsetChecker:
        return UnsetChecker(self._editor, self._calls, self._variables)

    def for_each(self, change: Callable[["_Step", Function], None], sign: str = "") -> str:
        """Changes the functions whose text holds `sign`."""
        module = self._editor.module
        if sign not in module.text:
            return module.text
        for function in module.functions:
            if "naked" not in function.attributes and sign in "".join(
                module.lines[function.first : function.last]
            ):
                change(self, function)
        return self._editor.finish().ir

    def mark_simd_loops(self, function: Function) -> None:
        if function.name not in self._exemptions:
            SimdMarker(self._editor, self._calls, self._variables, Locals(function)).mark()

    def mark_worksharing_loops(self, function: Function) -> None:
        IterationMarker(self._editor, self._calls, Locals(function)).mark()

    def probe_accesses(self, function: Function) -> None:
        attributes = function.attributes
        unwanted = [*_DROPPED_ATTRIBUTES, *(["noinline"] if "optnone" in attributes else [])]
        self._editor.set_attributes(function, attributes.changed(remove=unwanted))
        stack = Locals(function)
        checked = function.name not in self._exemptions
        AccessProber(self._editor, self._calls, self._variables, stack).probe_all(checked)
        tag_shared_variables(self._editor, self._variables, stack)
        for load in awaited_loads(stack):
            line = self._editor.line(load.first)
            self._editor.replace_line(load.first, line.replace(" = load ", " = load volatile ", 1))
        self._unset.check(stack, checked)
        for head in endless_loops(stack):
            lap = f"  {self._calls.call('__inspector_lap')}{self._editor.debug_suffix(function, head)}"
            self._editor.insert_before(head.first, lap)

    def drop_private_probes(self, function: Function) -> None:
        """Inlining shows that many variables never leave their function. Lanes can race even on those."""
        if not any(f"@{hooks.SIMD_LANE}(" in instruction.operands for instruction in function.instructions):
            captures = Captures(function)
            for instruction in function.instructions:
                is_plain = "@__inspector_bytes(" in instruction.operands or any(plain_probes([instruction]))
                if is_plain and captures.private_alloca(parse_call(instruction).arguments[0].value):
                    self._editor.replace(instruction)
                elif "@__inspector_device_" in instruction.operands:
                    pointers = (
                        each.value for each in parse_call(instruction).arguments if each.type == "ptr"
                    )
                    if all(map(captures.private_alloca, pointers)):
                        self._editor.replace(instruction)

    def hoist(self, function: Function) -> None:
        Hoister(self._editor, self._calls, function).hoist()

    def probe_calls(self, function: Function) -> None:
        """Last, so that inlined functions cost nothing; the debug information still names them."""
        if not any(i.opcode in CALLS and "@llvm." not in i.operands for i in function.instructions):
            return
        editor = self._editor
        if editor.module.triple.startswith("x86_64"):
            add_gates(editor, function)
        declare_tagged_variables(editor, function)
        track_calls(editor, self._calls, function)


def _exemptions(module: Module) -> Iterator[tuple[str, str]]:
    """In a module that was built for TSan, a function without its attribute has opted out."""
    built_for_tsan = any(SANITIZE in function.attributes for function in module.functions)
    for function in module.functions:
        attributes = function.attributes
        if "naked" in attributes:
            yield function.name, "it is naked"
        elif OPTED_OUT in attributes or NO_CHECKING in attributes:
            yield function.name, "it opts out of instrumentation"
        elif built_for_tsan and SANITIZE not in attributes and function.subprogram:
            yield function.name, "it opts out of ThreadSanitizer"


def _note(function: Function, why: str) -> Finding:
    message = f"{demangle(function.name)} is not checked for races: {why}."
    return Finding(FindingKind.UNCHECKED_CODE, Severity.NOTE, message, (function.location,))
