"""The call graph, with the regions, tasks and callbacks that the OpenMP runtime runs for its callers."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property

from inspector.analysis.frames.bounds import Bounds
from inspector.analysis.frames.frame import Frame
from inspector.analysis.frames.glibc import Glibc
from inspector.analysis.frames.indirect import IndirectCall, IndirectCalls
from inspector.analysis.frames.library import (
    CALLING_BACK,
    LAZY_BINDING_BYTES,
    SHALLOW_BYTES,
    allowance,
    allowance_anywhere,
)
from inspector.analysis.frames.nodes import INDIRECT, Edge, Node
from inspector.analysis.frames.pointers import UNKNOWN
from inspector.analysis.frames.program import Callee, Function, Module, Program
from inspector.analysis.frames.report import Assumption, AssumptionKind, Cause, CauseKind, Role
from inspector.analysis.frames.walk import Call
from inspector.analysis.stack import libomp
from inspector.model.outlined import is_outlined

_TIED = 1  # among libomp's flags for a task. libgomp ties them all
_RUNTIME = re.compile(r"(__kmpc?|kmpc?|GOMP|omp|ompc)_.*")
_FORKS = re.compile(r"__kmpc_fork_.*|GOMP_(parallel(?!_end).*|teams_reg|target(_ext)?)")
_MAKES_TASKS = re.compile(r"__kmpc_omp_(target_)?task_alloc|GOMP_task(loop(_ull)?)?")
_CALLS_BACK = re.compile(r"__kmpc_(reduce(_nowait)?|copyprivate)")
# These run functions that the program handed over in a structure, or in an earlier call.
_CALLS_ANYTHING = re.compile(r"__kmpc_(task_?red.*|task_reduction.*)")
_RUNS_TASKS = re.compile(
    r"__kmpc_(.*barrier.*|omp_task.*|taskloop.*|omp_wait_deps|end_taskgroup|(end_)?reduce.*|copyprivate)"
    r"|GOMP_(barrier.*|task.*|(loop|sections)_end(_cancel)?|single_copy_.*|parallel_end|workshare_task.*)"
)
_ONLY_FOR_THE_RUNTIME = re.compile(r"\.omp\.(reduction|copyprivate)|\._omp_cpyfn\.|^main$")
_TASK_HELPERS = re.compile(r"\.omp_task_(destructor|dup)\.")  # handed over inside the task's descriptor
# An object file does not say whether an undefined symbol is a function.
_LIBRARY_VARIABLE = re.compile(
    r"std(in|out|err)|environ|opt(arg|ind)|__dso_handle|__gmon_start__|.*@GOT"
    r"|(_ZT|_ZSt3cin|_ZSt4c|_ITM_|_GLOBAL_OFFSET|__gxx_personality|__cxa_pure_virtual).*"
)
_STARTS = {"pthread_create": Role.THREAD, "thrd_create": Role.THREAD, "__libc_start_main": Role.MAIN}


class CallGraph:
    def __init__(self, program: Program, frames: Mapping[Function, Frame]) -> None:
        self._program, self._frames = program, frames
        self.nodes = {function: Node(function.name) for function in program.functions}
        self._outside: dict[str, Node] = {}
        self._uses_glibc = any(module.uses_glibc for module in program.modules)
        self._glibc = Glibc(program, frames)
        self._lazy_binding = _allowed("the loader's lazy binding", LAZY_BINDING_BYTES)
        self._taken: dict[Callee, set[Module]] = {}
        self._indirect: list[IndirectCall] = []
        self._choices: set[Node] = set()  # that stand for one of several functions
        self._stand_ins: dict[Node, Node] = {}
        for function, frame in frames.items():
            self._add(function, frame)
        for node in self.nodes.values():
            if node.name == "main":
                node.role = Role.MAIN

    def bounds(self, never_called: Collection[str]) -> Bounds:
        """An assumption is made only where there is no bound without it."""
        indirect = IndirectCalls(self._program, self._frames, self._glibc, self._all_taken(), self._call)
        indirect.join(self._indirect)
        for node in self.nodes.values() if never_called else ():
            node.edges = [
                Edge(Node(node.name), 0) if edge.callee.name in never_called else edge for edge in node.edges
            ]
        bounds = Bounds(self.nodes.values())
        if self._stand_in_for_libraries(bounds):
            bounds = Bounds(self.nodes.values())
        return Bounds(self.nodes.values()) if indirect.narrow(bounds.is_unbounded) else bounds

    def _add(self, function: Function, frame: Frame) -> None:
        node, module, pointer_to = self.nodes[function], function.module, self._program.pointer_to
        node.size = frame.size
        addresses = Counter(frame.mentioned)
        mentioned = [found for address in addresses if (found := pointer_to(module, address))]
        if frame.is_dynamic:
            node.causes.append(Cause(CauseKind.DYNAMIC, node.name))
        if not frame.is_readable:
            node.causes.append(Cause(CauseKind.UNREADABLE, node.name))
        for call in frame.calls:
            if call.target is None:
                sources = frame.pointers.target(call.index) if frame.pointers else frozenset({UNKNOWN})
                self._indirect.append(IndirectCall(node, function, sources, call.depth))
                continue
            callee = self._program.callee_at(module, call.target)
            name = callee if isinstance(callee, str) else callee.name
            if _RUNTIME.fullmatch(name) and (
                isinstance(callee, str) or name.startswith(("__kmpc_", "GOMP_"))
            ):
                self._call_runtime(function, name, call, self._passed(function, call, mentioned))
                continue
            if name in _STARTS:
                for started in self._passed(function, call, mentioned):
                    started.role = started.role or _STARTS[name]
                # A new thread's function runs on its own stack.
                addresses.subtract(filter(None, call.arguments))
            if (
                name in CALLING_BACK
                and self._uses_glibc
                and (isinstance(callee, str) or self._is_the_librarys(callee))
            ):
                self._call_back(function, name, call)
            else:
                self._call(node, callee, call.depth)
            if module.is_bound_lazily(call.target):
                node.edges.append(Edge(self._lazy_binding, call.depth))
        if mentioned and function.symbol.address not in module.resolvers.values():
            for callee in filter(None, (pointer_to(module, address) for address in +addresses)):
                self._taken.setdefault(callee, set()).add(module)

    def _all_taken(self) -> dict[Callee, set[Module]]:
        """Those that the program's own indirect calls may reach, with the files that take their address."""
        if not self._indirect:
            return {}
        for module in self._program.modules:
            found = (self._program.pointer_to(module, word) for word in module.stored_pointers.values())
            for callee in filter(None, found):
                self._taken.setdefault(callee, set()).add(module)
        return {
            each: takers for each, takers in self._taken.items() if not self._is_only_for_the_runtime(each)
        }

    def _stand_in_for_libraries(self, bounds: Bounds) -> bool:
        """Where the library's own code gives no bound, its callers take the allowance. True if any."""
        for function, node in self.nodes.items():
            if self._is_the_librarys(function) and bounds.is_unbounded(node):
                names = (function.name, *function.aliases)
                if given := next(filter(None, map(allowance, names)), None):
                    self._stand_ins[node] = _allowed(node.name, *given)
        for node in (*self.nodes.values(), *self._choices) if self._stand_ins else ():
            for index, edge in enumerate(node.edges):
                if edge.callee in self._stand_ins:
                    node.edges[index] = edge._replace(callee=self._stand_ins[edge.callee])
        return bool(self._stand_ins)

    def _is_the_librarys(self, function: Function) -> bool:
        return function.module.holds_the_library or function in self._glibc.functions

    def _is_only_for_the_runtime(self, callee: Callee) -> bool:
        if isinstance(callee, str):
            return bool(_LIBRARY_VARIABLE.fullmatch(callee))
        is_started = self.nodes[callee].role in (Role.REGION, Role.TASK, Role.MAIN)
        return is_started or is_outlined(callee.name) or bool(_ONLY_FOR_THE_RUNTIME.search(callee.name))

    def _call(self, node: Node, callee: Callee, depth: int) -> None:
        if node.name == INDIRECT:
            self._choices.add(node)
        if not isinstance(callee, str):
            called = self.nodes[callee]
            called.is_called = True
            node.edges.append(Edge(self._stand_ins.get(called, called), depth))
        elif outside := self._outside_node(callee):
            node.edges.append(Edge(outside, depth))
        else:
            node.causes.append(Cause(CauseKind.UNKNOWN_CALLEE, node.name, callee))

    def _call_back(self, function: Function, name: str, call: Call) -> None:
        """Each call has a node of its own, as each passes its own function."""
        position, size = CALLING_BACK[name]
        entry, pointers = _allowed(name, size), self._frames[function].pointers or function.pointers()
        self.nodes[function].edges.append(Edge(entry, call.depth))
        self._indirect.append(IndirectCall(entry, function, pointers.argument(call.index, position), size))

    def _outside_node(self, name: str) -> Node | None:
        if name not in self._outside:
            if versions := self._versions(name):
                self._outside[name] = node = Node(name)
                self._choices.add(node)
                for version in versions:
                    self._call(node, version, 0)
            elif given := allowance(name) if self._uses_glibc else allowance_anywhere(name):
                self._outside[name] = _allowed(name, *given)
        return self._outside.get(name)

    def _versions(self, name: str) -> list[Callee]:
        """Among which an ifunc's resolver chooses. One that asks for a function by name may give any."""
        if name not in self._resolvers:
            return []
        walk, module = self._resolvers[name].walk(), self._resolvers[name].module
        found = (module.functions.get(address) for _, address in walk.mentions)
        return [] if walk.calls else list(dict.fromkeys(filter(None, found)))

    @cached_property
    def _resolvers(self) -> dict[str, Function]:
        modules = self._program.modules
        found = ((name, each.function_around(at)) for each in modules for name, at in each.resolvers.items())
        return {name: resolver for name, resolver in found if resolver}

    def _call_runtime(self, function: Function, name: str, call: Call, passed: list[Node]) -> None:
        node, entry = self.nodes[function], Node(name, SHALLOW_BYTES)
        node.edges.append(Edge(entry, call.depth))
        costs = libomp.GOMP if name.startswith("GOMP") else libomp.KMPC
        if self._program.modules[0].machine.save_area_bytes:
            costs = libomp.on_s390x(costs)
        starts = (
            Role.REGION if _FORKS.fullmatch(name) else Role.TASK if _MAKES_TASKS.fullmatch(name) else None
        )
        if starts or _CALLS_BACK.fullmatch(name):
            # libomp passes a region's shared variables as arguments, nearly all of them on the stack.
            shared = (call.arguments[1] or 0) if name.startswith("__kmpc_fork") else 0
            depth = costs.region + 8 * shared if starts is Role.REGION else SHALLOW_BYTES
            for callee in passed:
                callee.role, callee.is_called = callee.role or starts, True
                entry.edges.append(Edge(callee, max(depth, SHALLOW_BYTES), starts))
            if not passed and starts:
                self._indirect.append(IndirectCall(entry, function, frozenset({UNKNOWN}), depth))
        flags = call.arguments[2] if name == "__kmpc_omp_task_alloc" else None
        if flags is not None and not flags & _TIED:
            node.causes.append(Cause(CauseKind.UNTIED, node.name))
        if _CALLS_ANYTHING.fullmatch(name):
            self._indirect.append(IndirectCall(entry, function, frozenset({UNKNOWN}), SHALLOW_BYTES))
        if _RUNS_TASKS.fullmatch(name) and name != "__kmpc_omp_task_alloc":
            entry.size, entry.runs_tasks = max(costs.other_wait, SHALLOW_BYTES), True

    def _passed(self, function: Function, call: Call, mentioned: list[Callee]) -> list[Node]:
        """The functions among a call's arguments. If none is certain, any whose address the caller makes."""
        arguments = (self._program.function_at(function.module, value) for value in call.arguments if value)
        certain = [each for each in arguments if isinstance(each, Function)]
        known = [each for each in mentioned if isinstance(each, Function)]
        helpers = [each for each in known if _TASK_HELPERS.match(each.name)]
        return [self.nodes[each] for each in ([*certain, *helpers] if certain else known)]


def _allowed(name: str, size: int, kind: AssumptionKind = AssumptionKind.LIBRARY) -> Node:
    return Node(name, size, assumptions=[Assumption(kind, name)])
