"""Joins each indirect call to the functions that it may reach."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from inspector.analysis.frames.frame import Frame
from inspector.analysis.frames.glibc import Glibc
from inspector.analysis.frames.nodes import INDIRECT, Edge, Node
from inspector.analysis.frames.places import Places
from inspector.analysis.frames.pointers import From, Source, Sources
from inspector.analysis.frames.program import Callee, Function, Module, Program
from inspector.analysis.frames.report import Assumption, AssumptionKind, Cause, CauseKind
from inspector.analysis.frames.signatures import Signature, Signatures
from inspector.analysis.frames.targets import Reach, Targets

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
        glibc: Glibc,
        taken: Mapping[Callee, set[Module]],
        call: Callable[[Node, Callee, int], None],
    ) -> None:
        """`taken` has the files that take each function's address. `call` adds a direct call to a node."""
        self._program, self._frames, self._taken, self._call = program, frames, taken, call
        self._glibc = glibc
        self._targets, self._signatures = Targets(program, frames), Signatures()
        self._one_of, self._any_in = cache(self._choice), cache(self._any_taken)
        self._places, self._placed_at = cache(self._find_places), cache(self._find_placed)
        self._through_memory: list[_ThroughMemory] = []
        self._placed: dict[Hashable, Node] = {}

    def join(self, calls: list[IndirectCall]) -> None:
        """A pointer from memory that others can write to may be any function whose address is taken."""
        for call in calls:
            node, reach = call.node, self._targets.of(call.function, call.sources)
            if reach.callees:
                node.edges.append(Edge(self._one_of(tuple(reach.callees)), call.depth))
            if reach.is_unknown:
                node.edges.append(Edge(self._any(call.function, None), call.depth))
                self._assume(call, AssumptionKind.OWN_POINTERS)
            if reach.is_foreign or (reach.is_unknown and not self._is_closed):
                self._doubt(call, CauseKind.INDIRECT)
            for reader, place in reach.places:
                is_field = place.kind is From.FIELD
                signatures = self._signatures.at_offset(reader, place.number) if is_field else None
                self._through_memory.append(_ThroughMemory(call, len(node.edges), reader, place, signatures))
                node.edges.append(Edge(self._any(reader, signatures), call.depth))
                self._assume(call, AssumptionKind.OWN_POINTERS)
                if signatures:
                    self._assume(call, AssumptionKind.SIGNATURES)
        for each in () if self._is_closed else self._through_memory:
            if _is_open(self._placed_at(each.reader, each.place)):
                self._doubt(each.call, CauseKind.INDIRECT)

    def narrow(self, is_unbounded: Callable[[Node], bool]) -> bool:
        """Where all those functions give no bound, keeps the ones that are put in that place. True if any.

        Only a constant table then has a bound, as nothing else can be put there.
        """
        unbounded = [
            each for each in self._through_memory if is_unbounded(each.call.node.edges[each.edge].callee)
        ]
        for call, edge, reader, place, signatures in unbounded:
            reach = self._placed_at(reader, place)
            if place.kind is From.TABLE and reach.callees and not reach.is_unknown:
                self._assume(call, AssumptionKind.TABLES)
            elif self._is_closed and not reach.callees:
                continue
            elif self._is_closed or not _is_open(reach):
                self._doubt(call, CauseKind.UNPROVEN)
            call.node.edges[edge] = Edge(self._likely(reader, place, signatures), call.depth)
        return bool(unbounded)

    @property
    def _is_closed(self) -> bool:
        return self._program.is_whole and bool(self._taken)

    def _scope(self, function: Function) -> _Scope:
        return None if self._program.is_whole or function.module.image.elf.is_object else function.module

    def _find_placed(self, reader: Function, place: Source) -> Reach:
        return self._places(self._scope(reader), self._is_beside_glibc(reader)).at(reader, place)

    def _find_places(self, scope: _Scope, is_beside: bool) -> Places:
        frames = {
            each: frame
            for each, frame in self._frames.items()
            if scope in (None, each.module) and not (is_beside and each in self._glibc.functions)
        }
        return Places(self._program, self._targets, frames)

    def _any(self, reader: Function, signatures: frozenset[Signature] | None) -> Node:
        return self._any_in(self._scope(reader), self._is_beside_glibc(reader), signatures)

    def _is_beside_glibc(self, function: Function) -> bool:
        """The program's own calls reach no more of glibc than if it were a shared library."""
        inside = self._glibc.functions
        return bool(inside) and function not in inside and self._scope(function) is None

    def _any_taken(self, scope: _Scope, is_beside: bool, signatures: frozenset[Signature] | None) -> Node:
        callees = (callee for callee, takers in self._taken.items() if scope is None or scope in takers)
        return self._one_of(self._fitting(callees, is_beside, signatures))

    def _likely(self, reader: Function, place: Source, signatures: frozenset[Signature] | None) -> Node:
        scope, is_beside = self._scope(reader), self._is_beside_glibc(reader)
        key = scope, is_beside, None if place.kind is From.FIELD else reader.module, place, signatures
        if key not in self._placed:
            callees = (each for each in self._placed_at(reader, place).callees if each in self._taken)
            self._placed[key] = self._one_of(self._fitting(callees, is_beside, signatures))
        return self._placed[key]

    def _fitting(
        self, callees: Iterable[Callee], is_beside: bool, signatures: frozenset[Signature] | None
    ) -> tuple[Callee, ...]:
        callees = filter(self._glibc.shared.__contains__, callees) if is_beside else callees
        return tuple(each for each in callees if not signatures or self._signatures.fits(each, signatures))

    def _choice(self, callees: tuple[Callee, ...]) -> Node:
        node = Node(INDIRECT)
        for callee in callees:
            self._call(node, callee, 0)
        return node

    @staticmethod
    def _doubt(call: IndirectCall, kind: CauseKind) -> None:
        if (cause := Cause(kind, call.function.name)) not in call.node.causes:
            call.node.causes.append(cause)

    @staticmethod
    def _assume(call: IndirectCall, kind: AssumptionKind) -> None:
        if (assumption := Assumption(kind, call.function.name)) not in call.node.assumptions:
            call.node.assumptions.append(assumption)


def _is_open(place: Reach) -> bool:
    """Whether a library's user is meant to put a function there."""
    return place.is_foreign or place.is_unknown or not place.callees
