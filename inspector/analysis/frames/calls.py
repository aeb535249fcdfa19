"""The call graph, with the regions, tasks and callbacks that the OpenMP runtime runs for its callers."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.analysis.frames.frame import Frame
from inspector.analysis.frames.program import Callee, Function, Program
from inspector.analysis.frames.report import Cause, CauseKind, Role
from inspector.analysis.frames.walk import Call
from inspector.analysis.stack import libomp
from inspector.model.outlined import is_outlined

INDIRECT = "an indirect call"
ALLOWANCE_BYTES = 512  # for a call that returns without running any of the program's code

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
# Compilers call these on their own. None runs the program's code, and none has much of a frame.
_SHALLOW = re.compile(
    r"mem(cpy|move|set|cmp)|bcmp|_?_?mcount|__fentry__|__stack_chk_fail|__tls_get_(addr|offset)"
)
_ONLY_FOR_THE_RUNTIME = re.compile(r"\.omp\.(reduction|copyprivate)|\._omp_cpyfn\.|^main$")
_TASK_HELPERS = re.compile(r"\.omp_task_(destructor|dup)\.")  # handed over inside the task's descriptor
# An object file does not say whether an undefined symbol is a function.
_LIBRARY_VARIABLE = re.compile(
    r"std(in|out|err)|environ|opt(arg|ind)|__dso_handle|__gmon_start__|.*@GOT"
    r"|(_ZT|_ZSt3cin|_ZSt4c|_ITM_|_GLOBAL_OFFSET|__gxx_personality|__cxa_pure_virtual).*"
)
_STARTS = {"pthread_create": Role.THREAD, "thrd_create": Role.THREAD, "__libc_start_main": Role.MAIN}


class Edge(NamedTuple):
    callee: "Node"
    depth: int  # the caller's bytes under the callee's
    starts: Role | None = None  # the callee is a region or a task, and does not run as a plain call


@dataclass(eq=False, slots=True)
class Node:
    """A function, or whatever stands for code that is not here."""

    name: str
    size: int = 0  # that it takes without its callees
    edges: list[Edge] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    runs_tasks: bool = False  # pending tasks may run on top of it
    role: Role | None = None
    is_called: bool = False


class CallGraph:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.nodes = {function: Node(function.name) for function in program.functions}
        self._anything = Node(INDIRECT)
        self._taken: dict[Callee, None] = {}
        self._outside: dict[str, Node] = {}
        self._indirect_callers: list[Node] = []

    def add(self, function: Function, frame: Frame) -> None:
        node, module = self.nodes[function], function.module
        node.size = frame.size
        addresses = Counter(frame.mentioned)
        mentioned = [found for address in addresses if (found := self._program.function_at(module, address))]
        if frame.is_dynamic:
            node.causes.append(Cause(CauseKind.DYNAMIC, node.name))
        if not frame.is_readable:
            node.causes.append(Cause(CauseKind.UNREADABLE, node.name))
        for call in frame.calls:
            if call.target is None:
                self._call_anything(node, call.depth)
                continue
            callee = self._program.callee_at(module, call.target)
            name = callee if isinstance(callee, str) else callee.name
            if _RUNTIME.fullmatch(name) and (
                isinstance(callee, str) or name.startswith(("__kmpc_", "GOMP_"))
            ):
                self._call_runtime(node, name, call, self._passed(function, call, mentioned))
                continue
            if name in _STARTS:
                for started in self._passed(function, call, mentioned):
                    started.role = started.role or _STARTS[name]
                # A new thread's function runs on its own stack.
                addresses.subtract(filter(None, call.arguments))
            self._call(node, callee, call.depth)
        taken = (self._program.function_at(module, address) for address in +addresses) if mentioned else ()
        self._taken |= dict.fromkeys(filter(None, taken))

    def finish(self) -> None:
        """An indirect call may reach any function whose address is taken."""
        for module in self._program.modules if self._indirect_callers else ():
            found = (self._program.function_at(module, address) for address in module.stored_pointers())
            self._taken |= dict.fromkeys(filter(None, found))
        for callee in self._taken if self._indirect_callers else ():
            if not self._is_only_for_the_runtime(callee):
                self._call(self._anything, callee, 0)
        if not (self._program.is_whole and (self._anything.edges or self._anything.causes)):
            for caller in self._indirect_callers:
                caller.causes.append(Cause(CauseKind.INDIRECT, caller.name))
        for node in self.nodes.values():
            if node.name == "main":
                node.role = Role.MAIN

    def _is_only_for_the_runtime(self, callee: Callee) -> bool:
        if isinstance(callee, str):
            return bool(_LIBRARY_VARIABLE.fullmatch(callee))
        is_started = self.nodes[callee].role in (Role.REGION, Role.TASK, Role.MAIN)
        return is_started or is_outlined(callee.name) or bool(_ONLY_FOR_THE_RUNTIME.search(callee.name))

    def _call(self, node: Node, callee: Callee, depth: int) -> None:
        if not isinstance(callee, str):
            self.nodes[callee].is_called = True
            node.edges.append(Edge(self.nodes[callee], depth))
        elif _SHALLOW.fullmatch(callee):
            node.edges.append(Edge(self._outside.setdefault(callee, Node(callee, ALLOWANCE_BYTES)), depth))
        else:
            node.causes.append(Cause(CauseKind.UNKNOWN_CALLEE, node.name, callee))

    def _call_anything(self, node: Node, depth: int) -> None:
        node.edges.append(Edge(self._anything, depth))
        if node not in self._indirect_callers[-1:]:
            self._indirect_callers.append(node)

    def _call_runtime(self, node: Node, name: str, call: Call, passed: list[Node]) -> None:
        entry = Node(name, ALLOWANCE_BYTES)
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
            depth = costs.region + 8 * shared if starts is Role.REGION else ALLOWANCE_BYTES
            for callee in passed:
                callee.role, callee.is_called = callee.role or starts, True
                entry.edges.append(Edge(callee, max(depth, ALLOWANCE_BYTES), starts))
            if not passed and starts:
                self._call_anything(entry, depth)
        flags = call.arguments[2] if name == "__kmpc_omp_task_alloc" else None
        if flags is not None and not flags & _TIED:
            node.causes.append(Cause(CauseKind.UNTIED, node.name))
        if _CALLS_ANYTHING.fullmatch(name):
            self._call_anything(entry, ALLOWANCE_BYTES)
        if _RUNS_TASKS.fullmatch(name) and name != "__kmpc_omp_task_alloc":
            entry.size, entry.runs_tasks = max(costs.other_wait, ALLOWANCE_BYTES), True

    def _passed(self, function: Function, call: Call, mentioned: list[Callee]) -> list[Node]:
        """The functions among a call's arguments. If none is certain, any whose address the caller makes."""
        arguments = (self._program.function_at(function.module, value) for value in call.arguments if value)
        certain = [each for each in arguments if isinstance(each, Function)]
        known = [each for each in mentioned if isinstance(each, Function)]
        helpers = [each for each in known if _TASK_HELPERS.match(each.name)]
        return [self.nodes[each] for each in ([*certain, *helpers] if certain else known)]
