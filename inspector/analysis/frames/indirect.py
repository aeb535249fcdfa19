"""Joins each indirect call to the functions that it may reach."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from inspector.analysis.frames.frame import Frame
from inspector.analysis.frames.nodes import INDIRECT, Edge, Node
from inspector.analysis.frames.places import Places
from inspector.analysis.frames.pointers import From, Source, Sources
from inspector.analysis.frames.program import Callee, Function, Module, Program
from inspector.analysis.frames.report import Assumption, AssumptionKind, Cause, CauseKind
from inspector.analysis.frames.signatures import Signature, Signatures
from inspector.analysis.frames.targets import Targets

_Scope = Module | None  # the library whose own functions a call may reach, or all the files


class IndirectCall(NamedTuple):
    node: Node
    function: Function
    sources: Sources
    depth: int


class _ThroughMemory(NamedTuple):
    call: IndirectCall
    edge: int  # among its node's
    reader: Function
    place: Source
    signatures: frozenset[Signature] | None


class IndirectCalls:
    def __init__(
        self,
        program: Program,
        frames: Mapping[Function, Frame],
        taken: Mapping[Callee, set[Module]],
        call: Callable[[Node, Callee, int], None],
    ) -> None:
        """`taken` has the files that take each function's address. `call` adds a direct call to a node."""
        self._program, self._frames, self._taken, self._call = program, frames, taken, call
        self._targets, self._signatures = Targets(program, frames), Signatures()
        self._one_of, self._any = cache(self._choice), cache(self._any_taken)
        self._places = cache(self._find_places)
        self._through_memory: list[_ThroughMemory] = []
        self._read: set[tuple[Module, Source]] = set()

    def join(self, calls: list[IndirectCall]) -> None:
        """A pointer from memory that others can write to may be any function whose address is taken."""
        for call in calls:
            node, reach = call.node, self._targets.of(call.function, call.sources)
            self._read |= {(call.function.module, source) for source in call.sources}
            self._read |= {(reader.module, place) for reader, place in reach.places}
            if reach.callees:
                node.edges.append(Edge(self._one_of(tuple(reach.callees)), call.depth))
            if reach.is_unknown:
                node.edges.append(Edge(self._any(self._scope(call.function), None), call.depth))
                self._assume(call, AssumptionKind.OWN_POINTERS)
            if reach.is_foreign or (reach.is_unknown and not self._is_closed):
                self._leave_open(call)
            for reader, place in reach.places:
                is_field = place.kind is From.FIELD
                signatures = self._signatures.at_offset(reader, place.number) if is_field else None
                self._through_memory.append(_ThroughMemory(call, len(node.edges), reader, place, signatures))
                node.edges.append(Edge(self._any(self._scope(reader), signatures), call.depth))
                self._assume(call, AssumptionKind.OWN_POINTERS)
                if signatures:
                    self._assume(call, AssumptionKind.SIGNATURES)
        for each in () if self._is_closed else self._through_memory:
            reach = self._places(self._scope(each.reader)).at(each.reader, each.place)
            if reach.is_foreign or reach.is_unknown or not reach.callees:
                self._leave_open(each.call)

    def narrow(self, is_unbounded: Callable[[Node], bool]) -> bool:
        """Where all those functions give no bound, keeps the ones that are put in that place. True if any."""
        unbounded = [
            each for each in self._through_memory if is_unbounded(each.call.node.edges[each.edge].callee)
        ]
        for call, edge, reader, place, signatures in unbounded:
            places = self._places(self._scope(reader))
            reach = places.at(reader, place)
            is_open = not self._is_closed and (reach.is_foreign or reach.is_unknown or not reach.callees)
            if is_open or (reach.callees and not reach.is_unknown):
                callees = (
                    each
                    for each in (*reach.callees, *(() if is_open else places.strays))
                    if each in self._taken
                )
                call.node.edges[edge] = Edge(self._one_of(self._fitting(callees, signatures)), call.depth)
                self._assume(call, AssumptionKind.PLACES)
        return bool(unbounded)

    @property
    def _is_closed(self) -> bool:
        return self._program.is_whole and bool(self._taken)

    def _scope(self, function: Function) -> _Scope:
        return None if self._program.is_whole or function.module.image.elf.is_object else function.module

    def _find_places(self, scope: _Scope) -> Places:
        frames = {each: frame for each, frame in self._frames.items() if scope in (None, each.module)}
        return Places(
            self._program, self._targets, frames, {each for each in self._read if scope in (None, each[0])}
        )

    def _any_taken(self, scope: _Scope, signatures: frozenset[Signature] | None) -> Node:
        callees = (callee for callee, takers in self._taken.items() if scope is None or scope in takers)
        return self._one_of(self._fitting(callees, signatures))

    def _fitting(
        self, callees: Iterable[Callee], signatures: frozenset[Signature] | None
    ) -> tuple[Callee, ...]:
        return tuple(each for each in callees if not signatures or self._signatures.fits(each, signatures))

    def _choice(self, callees: tuple[Callee, ...]) -> Node:
        node = Node(INDIRECT)
        for callee in callees:
            self._call(node, callee, 0)
        return node

    @staticmethod
    def _leave_open(call: IndirectCall) -> None:
        if (cause := Cause(CauseKind.INDIRECT, call.function.name)) not in call.node.causes:
            call.node.causes.append(cause)

    @staticmethod
    def _assume(call: IndirectCall, kind: AssumptionKind) -> None:
        if (assumption := Assumption(kind, call.function.name)) not in call.node.assumptions:
            call.node.assumptions.append(assumption)
