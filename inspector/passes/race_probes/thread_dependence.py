"""Finds the accesses whose address or execution depends on which thread runs them.

`scratch[omp_get_thread_num()]` is each thread's own, so two iterations or tasks that one thread ran do not
race there. The same holds for what private memory brings along from the thread's earlier iterations.

This is a taint analysis, by data and by control. It follows the order of instructions, and looks at a
function once for each context in which the module calls it. Regions and tasks begin untainted, since any
thread may run them. Where a tainted value reaches code that the module lacks, it gives up: that is an *exit*.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from inspector.algorithms.graphs import reachable
from inspector.ir.instructions import CALLS, Call, Instruction, parse_call
from inspector.ir.module import Function, Module
from inspector.ir.syntax import GLOBAL, LOCAL, split_operands
from inspector.library_calls.table import library_call
from inspector.passes.race_probes.constructs import BEGINS_WORK, Role, Work, shared_work
from inspector.passes.race_probes.locals import begun_by
from inspector.passes.race_probes.places import (
    COPIES,
    DEEPEST_CALL,
    ModulePlaces,
    Place,
    Places,
    member,
    overlap,
    pointer_arguments,
)

MARK = "inspector.thread"  # the attachment of such an access
# The runtime takes a call of one of these for an exit, and serves it under the other name too.
FOLLOWED = {
    "omp_get_thread_num": "__inspector_thread_number",
    "omp_get_thread_num_": "__inspector_thread_number",
    "omp_get_team_num": "__inspector_team_number",
    "omp_get_team_num_": "__inspector_team_number",
    "__kmpc_threadprivate_cached": "__inspector_threadprivate",
    "__kmpc_task_reduction_get_th_data": "__inspector_reduction_copy",
}

_SOURCE = re.compile(rf"@(?:{'|'.join(FOLLOWED)}|__errno_location|llvm\.threadlocal\.address[\w.]*)\(")
_CALLEE = re.compile(rf"({GLOBAL.pattern})\(")
_LOCKS = re.compile(r"omp_(?:set|unset|test)_(?:nest_)?lock")
_ENTERS = re.compile(r"__kmpc_critical|omp_set_(?:nest_)?lock|pthread_mutex_lock$")
_LEAVES = re.compile(r"__kmpc_end_critical|omp_unset_(?:nest_)?lock|pthread_mutex_unlock$")
_FREES = re.compile(r"(?:free|realloc)$|_Zd[al]")
_LOCAL_LINKAGE = re.compile(r"\b(?:internal|private) ")
_FLOATING = re.compile(r"(?:^|x )(?:float|double|half|x86_fp80|fp128)\]*(?:,|$)")
_ESCAPED: Place = ("", "escaped")  # a tainted value is in memory that code outside the module may read
_LOCKED: Place = ("", "locked")  # what the thread finds under a lock depends on who came before
_MOST_EXACT_PLACES = 64  # then members are not told apart: a walk over a tree has a place for each path
_SPARE_LINES = 4000  # of functions in contexts other than their first; a large module gets more


class Context(NamedTuple):
    """What is tainted when a function begins."""

    parameters: frozenset[str] = frozenset()
    places: frozenset[Place] = frozenset()
    private: frozenset[Place] = frozenset()  # those of them that a caller made
    is_controlled: bool = False  # only some threads make the call
    is_unseen: bool = False  # nothing follows what it leaves to its caller


@dataclass(eq=False)
class Version:
    """A function in one context. Instructions are named by their first lines."""

    function: Function
    marks: set[int] = field(default_factory=set)
    escapes: set[int] = field(default_factory=set)  # the calls and returns that cause exits
    exits: set[int] = field(default_factory=set)
    exchanges: set[int] = field(default_factory=set)  # the locks and atomic updates that are followed
    callees: dict[int, "Version"] = field(default_factory=dict)  # the other calls go to the originals
    taints_result: bool = False
    left: set[Place] = field(default_factory=set)  # what is tainted in its caller's memory when it returns
    published: set[Place] = field(default_factory=set)  # the places that were given a tainted value

    @property
    def effect(self) -> tuple[bool, int, int]:
        return self.taints_result, len(self.left), len(self.published)


class ThreadDependence:
    def __init__(self, module: Module, opaque: Set[str] = frozenset()) -> None:
        """`opaque` names the functions to take for unknown."""
        self.places, self.opaque = ModulePlaces(module), opaque
        self._module = module
        self._texts = {
            each.name: "\n".join(module.lines[each.first + 1 : each.last]) for each in module.functions
        }
        self._versions: dict[tuple[str, Context], Version] = {}
        self._fresh: set[Version] = set()
        self._running: list[Version] = []
        self._is_unsettled = False
        self._spare_lines = _SPARE_LINES + sum(each.last - each.first for each in module.functions) // 8
        working = [name for name, text in self._texts.items() if BEGINS_WORK.search(text)]
        asking = [name for name, text in self._texts.items() if _SOURCE.search(text)]
        self.working = self._with_callers(working)
        self.asking = self.working | self._with_callers(asking)
        self.originals: dict[str, Version] = {}  # for calls from anywhere; the others have no marks
        self._solve([*working, *asking])

    @cached_property
    def callers(self) -> dict[str, list[str]]:
        found, callables = defaultdict(list), self._module.callables
        for name, text in self._texts.items():
            for reference in {*_CALLEE.findall(text)}.intersection(callables):
                found[callables[reference].name].append(name)
        return found

    @cached_property
    def has_tasks(self) -> bool:
        return any(self.places.roles.of(name) is Role.TASK for name in self._texts)

    def version(self, function: Function, context: Context) -> Version | None:
        """None if the module has had its share of time, which copies of functions also take to compile."""
        key = function.name, context
        if key not in self._versions:
            size = (function.last - function.first) * any(context[:-1])
            if size > self._spare_lines or len(self._running) > DEEPEST_CALL:
                return None
            self._spare_lines -= size
            self._versions[key] = Version(function)
        version = self._versions[key]
        self._is_unsettled |= version in self._running
        if version not in self._fresh:
            self._fresh.add(version)
            self._running.append(version)
            _Walk(self, version, context).run()
            self._running.pop()
        return version

    def _with_callers(self, names: list[str]) -> set[str]:
        def onward(name: str) -> list[str]:
            return [] if self.places.roles.of(name) is Role.TASK else self.callers[name]

        return reachable(names, onward, set())

    def _solve(self, starts: list[str]) -> None:
        """A recursion has used its own effect before that was known, so it takes more rounds."""
        effects = None
        while True:
            self._fresh, pending, seen = set(), [*starts], set[str]()
            while pending:
                function = self._module.function(name := pending.pop())
                if function and name not in seen and "naked" not in function.attributes:
                    seen.add(name)
                    version = self.version(function, Context(is_unseen=self._has_unseen_callers(function)))
                    assert version
                    self.originals[name] = version
                    pending += self.callers[name] if any(version.effect) or name in self.working else []
                    pending += [
                        each.function.name for each in self._fresh if each.function.name in self.asking
                    ]
            if not self._is_unsettled or effects == (effects := [v.effect for v in self._versions.values()]):
                return

    def _has_unseen_callers(self, function: Function) -> bool:
        if function.name == "main" or self.places.roles.of(function.name) in (Role.REGION, Role.TASK):
            return False
        is_pointed_to = rf"{re.escape(function.reference)}(?![-\w.$(])"
        return not _LOCAL_LINKAGE.search(function.head) or bool(re.search(is_pointed_to, self._module.text))


class _Walk:
    """Finds the fixed point of one version."""

    def __init__(self, module: ThreadDependence, version: Version, context: Context) -> None:
        self._module, self._version, self._context = module, version, context
        self._places = module.places.of(version.function)
        self._function, self._stack, self._flow = (
            version.function,
            self._places.stack,
            self._places.stack.flow,
        )
        self._values = set(context.parameters)
        self._branches: set[str] = set()
        self._controlled = set(self._flow.blocks) if context.is_controlled else set()
        self._own_code: Set[str] = frozenset()  # the blocks that every member runs, around shared work
        self._label = ""
        self._tainted: set[Place] = set()  # at the instruction in hand

    def run(self) -> None:
        flow = self._flow
        entering = defaultdict[str, set[Place]](
            set, {self._function.blocks[0].label: {*self._context.places}}
        )
        works = [*shared_work(self._stack)]
        for work in works:
            carried = self._carried_by(work)
            for label in work.resumes:
                entering[label] |= carried
        if self._function.name in self._module.working:
            self._own_code = flow.blocks.keys() - {label for work in works for label in work.blocks}
        known = -1
        while known < (known := len(self._values) + len(self._branches) + sum(map(len, entering.values()))):
            for self._label in flow.order:
                self._tainted = {*entering[self._label]}
                for instruction in flow.blocks[self._label].instructions:
                    self._follow(instruction)
                for successor in flow.successors[self._label]:
                    entering[successor] |= self._tainted

    def _carried_by(self, work: Work) -> set[Place]:
        """A variable that the next piece of work sets before it reads it loses its taint there."""
        body = [*self._flow.instructions(work.blocks)]
        excluded = {each.result for each in body} | work.schedule | self._stack.reduction_copies
        written = {place for each in body for place in self._places.written_by(each)}
        return {place for place in written if self._places.is_own(place) and place[0] not in excluded}

    def _follow(self, instruction: Instruction) -> None:
        operands = LOCAL.findall(instruction.operands)
        is_tainted = not self._values.isdisjoint(operands)
        if instruction.access:
            is_tainted = self._access(instruction)
        elif instruction.opcode in CALLS:
            is_tainted = self._call(instruction, parse_call(instruction), is_tainted)
        elif instruction.opcode == "phi":
            is_tainted |= any(each in self._controlled or each in self._branches for each in operands)
        elif instruction.opcode == "ret":
            self._return(instruction, is_tainted)
        elif is_tainted and instruction.opcode in ("br", "switch") and self._label not in self._branches:
            self._branches.add(self._label)
            self._controlled |= self._flow.controlled_by(self._label)
        if is_tainted and instruction.result:
            self._values.add(instruction.result)

    @property
    def _is_controlled(self) -> bool:
        return self._label in self._controlled or _LOCKED in self._tainted

    def _holds_taint(self, places: Iterable[Place]) -> bool:
        scalars = self._stack.scalars
        return any(
            place in self._tainted if place[0] in scalars else any(overlap(place, t) for t in self._tainted)
            for place in places
        )

    def _is_private(self, place: Place) -> bool:
        return self._places.is_own(place) or self._is_surely_private(place)

    def _is_surely_private(self, place: Place) -> bool:
        """A pointer that another function put into a private variable may lead to shared memory."""
        is_direct = self._places.is_own(place) and len(place) == 2
        return is_direct or any(overlap(place, each) for each in self._context.private)

    def _is_dependent(self, pointer: str) -> bool:
        """The detector would take an access to tainted private memory for something that was not followed."""
        private = (place for place in self._places.of(pointer) if self._is_surely_private(place))
        return self._is_controlled or pointer in self._values or self._holds_taint(private)

    def _access(self, instruction: Instruction) -> bool:
        access = instruction.access
        assert access
        places, is_chosen = self._places.of(access.pointer), access.pointer in self._values
        if access.pointer not in self._stack.scalars and self._is_dependent(access.pointer):
            self._version.marks.add(instruction.first)
        was_tainted = is_chosen or self._holds_taint(places)
        if instruction.opcode == "store":
            self._overwrite(access.pointer, self._function.module.layout.store_size(access.type))
        if access.value in self._values:
            self._publish(places, is_floating=bool(_FLOATING.search(access.type)))
        elif access.value and (is_chosen or self._is_controlled):
            self._decide(places)
        if instruction.opcode in ("atomicrmw", "cmpxchg") and self._label in self._own_code:
            self._version.exchanges.add(instruction.first)
            return True  # as a ticket for a slot of its own
        return was_tainted

    def _overwrite(self, pointer: str, size: int | None) -> None:
        """Ends the taint of a variable that is set as a whole, or of one that a parameter points to."""
        places, definition = self._places.of(pointer), self._function.definitions.get(pointer)
        if len(places) != 1 or not self._tainted or (definition and definition.opcode == "getelementptr"):
            return
        (place,) = places
        alloca = self._stack.allocas.get(place[0])
        if place[1:] == ("",) and (
            self._is_whole(alloca, size) if alloca else place[0] in self._places.positions
        ):
            self._tainted = {each for each in self._tainted if each[0] != place[0] or len(each) > 2}

    def _is_whole(self, alloca: Instruction, size: int | None) -> bool:
        kind, *rest = split_operands(alloca.operands)
        is_array = any(each.startswith("i") and not each.endswith(" 1") for each in rest)
        return not is_array and (size or 0) >= (self._function.module.layout.store_size(kind) or 1)

    def _publish(self, places: Iterable[Place], is_floating: bool = False) -> None:
        """Nearly all results are floating-point numbers. Those are followed only in private memory."""
        for place in places:
            if is_floating or self._is_private(place):
                self._decide([place])
            else:
                self._tainted |= {place, _ESCAPED}
                self._version.published.add(place)

    def _decide(self, places: Iterable[Place]) -> None:
        """That a shared variable was set by some thread says nothing about the one that reads it."""
        may_be_lent = self._module.places.roles.of(self._function.name) not in (Role.REGION, Role.TASK)
        for place in places:
            if self._is_private(place):
                self._tainted.add(place)
            elif may_be_lent and place[0] in self._places.positions:
                left = self._version.left
                is_exact = len(left) < _MOST_EXACT_PLACES or place in left
                left.add(place if is_exact else (place[0], *[""] * len(place[1:])))

    def _return(self, instruction: Instruction, is_tainted: bool) -> None:
        version = self._version
        version.taints_result |= is_tainted
        version.left |= {each for each in self._tainted if each == _ESCAPED or self._places.is_callers(each)}
        returned = [place for place in self._places.returned if self._places.is_own(place)]
        version.taints_result |= any(each[0] == place[0] for place in returned for each in self._tainted)
        is_floating = _FLOATING.search(instruction.operands.partition(" ")[0])
        is_handed_on = _ESCAPED in self._tainted or (version.taints_result and not is_floating)
        if _LOCKED in self._tainted or (self._context.is_unseen and is_handed_on):
            self._exit(instruction)

    def _exit(self, instruction: Instruction) -> None:
        """It holds from then on, so a loop that always gets there says it once beforehand."""
        flow, label = self._flow, self._label
        self._version.escapes.add(instruction.first)
        loops = (
            loop
            for loop in flow.loops
            if label in loop.blocks and all(flow.dominates(label, latch) for latch in loop.latches)
            if not any("@__kmpc_" in each.operands for each in flow.instructions(loop.blocks))
        )
        loop = next(loops, None)
        places = [flow.blocks[entry].instructions[-1] for entry in loop.entries] if loop else [instruction]
        self._version.exits.update(each.first for each in places)

    def _call(self, instruction: Instruction, call: Call, is_tainted: bool) -> bool:
        """Gives whether the result is tainted."""
        module = self._module
        if _SOURCE.search(f"{call.target}("):
            return True
        if _ENTERS.match(call.callee) and instruction.opcode == "call" and self._label in self._own_code:
            self._version.exchanges.add(instruction.first)
            self._tainted.add(_LOCKED)
            return False
        if _LEAVES.match(call.callee) and _LOCKED in self._tainted:
            self._tainted.remove(_LOCKED)
            return False
        if begun := begun_by(instruction):
            self._tainted = {each for each in self._tainted if each[0] not in begun}
        if module.places.is_runtimes(call) or _LOCKS.match(call.callee):
            if ".masked." in call.callee and any(map(self._is_dependent, pointer_arguments(call))):
                self._version.marks.add(instruction.first)
            return is_tainted and call.callee.startswith("llvm.")
        callee = module.places.callee(call)
        if callee and callee.name not in module.opaque:
            result = self._enter(instruction, call, callee, is_tainted)
            if result is not None:
                return result
        return self._call_outside(instruction, call, is_tainted)

    def _call_outside(self, instruction: Instruction, call: Call, is_tainted: bool) -> bool:
        pointers = pointer_arguments(call)
        roots = {place[0] for pointer in pointers for place in self._places.of(pointer)}
        if call.callee.startswith("llvm.mem"):
            self._copy(instruction, call, is_tainted)
            return False
        is_given = is_tainted or any(
            each[0] in roots and not self._holds_floats(each) for each in self._tainted
        )
        is_controlled = self._is_controlled
        if not self._is_transparent(call):
            if is_given or is_controlled or _ESCAPED in self._tainted:
                self._exit(instruction)
            return is_given
        if is_tainted and not pointers:
            return True
        if is_controlled or any(map(self._is_dependent, pointers)):
            self._version.marks.add(instruction.first)
        if is_given or is_controlled:
            self._decide(self._places.written_by(instruction))
        return is_given and not _FREES.match(call.callee)

    def _holds_floats(self, place: Place) -> bool:
        alloca = self._stack.allocas.get(place[0])
        return bool(alloca and _FLOATING.search(alloca.operands))

    def _is_transparent(self, call: Call) -> bool:
        """Whether it runs none of the program's code, and all its accesses can carry a mark."""
        if any(argument.value in self._function.module.callables for argument in call.arguments):
            return False
        if _FREES.match(call.callee):  # between iterations, a mark on the block's other accesses is enough
            return not self._module.has_tasks
        known = library_call(call.callee)
        return call.callee.startswith("llvm.") or bool(known and known.touches_only_arguments)

    def _copy(self, instruction: Instruction, call: Call, is_tainted: bool) -> None:
        to, source, length = (argument.value for argument in call.arguments[:3])
        if any(map(self._is_dependent, pointer_arguments(call))):
            self._version.marks.add(instruction.first)
        copied = [
            member(place, each[-1].removeprefix(origin[-1]))
            for origin in (self._places.of(source) if COPIES.match(call.callee) else ())
            for each in self._tainted
            if overlap(each, origin)
            for place in self._places.of(to)
        ]
        self._overwrite(to, int(length) if length.isdecimal() else None)
        self._decide(self._places.of(to) if is_tainted or self._is_controlled else copied)

    def _enter(self, instruction: Instruction, call: Call, callee: Function, is_tainted: bool) -> bool | None:
        """None if the callee cannot be followed."""
        module, places = self._module, self._places
        if callee.name in module.working:  # it shares work out, and may leave something in what it is lent
            self._tainted.update(filter(places.is_own, places.written_by(instruction)))
        in_memory = any(each[0] not in self._stack.scalars for each in self._tainted)
        is_controlled = self._is_controlled
        if not (is_tainted or in_memory or is_controlled or callee.name in module.asking):
            return False
        inner = module.places.of(callee)
        context = self._context_of(call, inner) if in_memory else Context()
        given = zip(inner.positions, call.arguments, strict=False)
        parameters = frozenset(name for name, argument in given if argument.value in self._values)
        context = context._replace(parameters=parameters, is_controlled=is_controlled)
        is_variadic = is_tainted and len(call.arguments) > len(inner.positions)
        if not (any(context) or is_variadic or callee.name in module.asking):
            return False
        if is_variadic or not (version := module.version(callee, context)):
            self._version.callees.pop(instruction.first, None)
            return None
        self._version.callees[instruction.first] = version
        for name, argument in zip(inner.positions, call.arguments, strict=False):
            if "byval(" in argument.attributes and self._is_dependent(argument.value):
                self._version.marks.add(instruction.first)
            elif (name, "") in inner.written & context.places - version.left:
                self._overwrite(argument.value, self._function.module.layout.store_size("i64"))
        for place in [*version.left]:
            seen = places.seen_by_caller(place, inner, call)
            if place == _ESCAPED:
                self._tainted |= {place} if any(each[0][0] == "@" for each in version.published) else set()
            elif place in version.published:
                self._publish(seen)
            else:
                self._decide(seen)
        return version.taints_result

    def _context_of(self, call: Call, inner: Places) -> Context:
        tainted, private = set[Place](), set[Place]()
        for place in inner.touched:
            seen = [
                each for each in self._places.seen_by_caller(place, inner, call) if self._holds_taint([each])
            ]
            tainted.update([place] if seen else [])
            private.update([place] if any(map(self._is_surely_private, seen)) else [])
        if _ESCAPED in self._tainted and inner.calls_unknown:
            tainted.add(_ESCAPED)
        return Context(places=frozenset(tainted), private=frozenset(private))
