"""Which places in GCC's code depend on the thread. A function has one answer, whoever calls it."""

import re
from collections.abc import Set
from typing import NamedTuple

from inspector.algorithms.graphs import reachable
from inspector.ir.module import parse
from inspector.passes.gcc.gimple import INHERITED, Place, Symbols, translate
from inspector.passes.gcc.unset import unset_reads
from inspector.passes.race_probes.thread_dependence import ThreadDependence

_EXPORTED = re.compile(r"^\t\.(?:globl|weak)\t(\S+)", re.MULTILINE)
_ALIAS = re.compile(r"^\t\.set\t([\w.$]+),([\w.$]+)$", re.MULTILINE)
_THREAD_LOCAL = re.compile(r"([\w.$]+)@(?:tlsgd|tlsld|dtpoff|gottpoff|tpoff)")


class Dependence(NamedTuple):
    reads: set[Place]
    writes: set[Place]
    copying: set[Place]  # see `Translation`
    exits: set[tuple[str, int]]  # the lines of calls that cannot be followed
    leaking: set[str]  # the functions whose returns cannot
    has_dead_reads: bool
    unset: dict[tuple[str, Place], str]  # see `unset_reads`

    def holds_for(self, place: Place, is_write: bool) -> bool:
        return place in (self.writes if is_write else self.reads)


def find_dependence(dump: str, assembly: str, masked_lines: Set[tuple[str, int]]) -> Dependence:
    dump = dump.replace(".localalias (", " (")
    if aliases := dict(_ALIAS.findall(assembly)):
        dump = re.sub(r"(?<= )[\w.$]+(?= \()", lambda name: aliases.get(name[0], name[0]), dump)
    symbols = Symbols({*_EXPORTED.findall(assembly)}, {*_THREAD_LOCAL.findall(assembly)}, masked_lines)
    ir, places, copying, has_dead_reads, _ = translation = translate(dump, symbols)
    module = parse(ir)
    found = Dependence(set(), set(), copying, set(), set(), has_dead_reads, unset_reads(module, translation))
    originals = ThreadDependence(module).originals.values()
    for version in reachable(originals, lambda version: version.callees.values(), set()):
        for instruction in version.function.instructions:
            node = instruction.attachment("dbg") or instruction.attachment(INHERITED)
            place = places[int(node[1:])] if node else None
            if instruction.first in version.marks and place:
                found.reads.update([place] if instruction.opcode != "store" else [])
                found.writes.update([place] if instruction.opcode != "load" else [])
            if instruction.first in version.escapes and place and instruction.opcode != "ret":
                found.exits.add(place[:2])
            elif instruction.first in version.escapes:
                found.leaking.add(version.function.name)
    return found
