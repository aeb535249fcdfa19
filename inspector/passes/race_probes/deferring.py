"""The cheaper forms of a probe in a loop. Each keeps its state in variables, which become registers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from inspector.ir.module import Function
from inspector.ir.syntax import split_operands
from inspector.machine.probe_codes import UNALIGNED
from inspector.passes.editor import Editor
from inspector.passes.race_probes.flow import Flow, Loop
from inspector.passes.race_probes.hooks import ACCESS, Hooks
from inspector.passes.race_probes.induction import Induction
from inspector.passes.race_probes.loops import redirected

# It has no debug location, so its instructions take that of each call that it is inlined into.
_ONCE = """\
define internal void @race.once(ptr %flag, ptr %address, i32 %how, ptr %name) alwaysinline {{
entry:
  %seen = load i1, ptr %flag
  br i1 %seen, label %done, label %record
record:
  {record}
  store i1 true, ptr %flag
  br label %done
done:
  ret void
}}"""


class Probe(NamedTuple):
    """Of an ordinary access."""

    address: str
    how: int
    name: str
    suffix: str  # its debug location
    offset: int = 0  # from the address

    def lines(self, *instructions: str) -> list[str]:
        return [f"  {instruction}{self.suffix}" for instruction in instructions]


class Deferrer:
    """For one function. Each form gives the lines that take the probe's place."""

    def __init__(self, editor: Editor, calls: Hooks, function: Function, flow: Flow) -> None:
        self._editor = editor
        self._calls = calls
        self._function = function
        self._flow = flow
        self._edges: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._lap_counters: dict[str, str] = {}

    def plain(self, probe: Probe) -> list[str]:
        code, address = self._moved(probe.address, probe.offset)
        return probe.lines(*code, self._calls.plain(ACCESS, address, probe.how, probe.name))

    def once(self, probe: Probe, loop: Loop) -> list[str]:
        """Records only its first access in the loop."""
        record = self._calls.plain(ACCESS, "%address", "%how", "%name")
        self._editor.define("@race.once", _ONCE.format(record=record))
        flag = self._variable("i1")
        self.put_before(loop, [f"  store i1 false, ptr {flag}"])
        code, address = self._moved(probe.address, probe.offset)
        call = f"call void @race.once(ptr {flag}, ptr {address}, i32 {probe.how}, ptr {probe.name})"
        return probe.lines(*code, call)

    def ranged(self, probe: Probe, loop: Loop, induction: Induction, block: str) -> list[str]:
        """Records its evenly spaced accesses when the loop ends. Every full iteration passes `block`."""
        start, stride, laps = self._variable("ptr"), self._variable("i64"), self._lap_counter(loop)
        how = probe.how & ~UNALIGNED
        for entry in dict.fromkeys(loop.entries):
            code, first, second = induction.first_two(self._editor, probe.address, entry)
            low, high, distance, step, origin = self._names(5)
            self._edges[entry, loop.header] += probe.lines(
                *code,
                f"{low} = ptrtoint ptr {first} to i64",
                f"{high} = ptrtoint ptr {second} to i64",
                f"{distance} = sub i64 {high}, {low}",
                # Either is poison if the loop ends before it.
                f"{step} = freeze i64 {distance}",
                f"{origin} = freeze ptr {first}",
                f"store ptr {origin}, ptr {start}",
                f"store i64 {step}, ptr {stride}",
            )
        for source, target in dict.fromkeys(loop.exits):
            origin, step, begun, count = self._names(4)
            code, address = self._moved(origin, probe.offset)
            self._edges[source, target] += probe.lines(
                f"{origin} = load ptr, ptr {start}",
                f"{step} = load i64, ptr {stride}",
                f"{begun} = load i64, ptr {laps}",
                f"{count} = sub i64 {begun}, {int(not self._flow.dominates(block, source))}",
                *code,
                self._calls.plain("__inspector_accesses", address, step, count, how, probe.name),
            )
        return []

    def put_before(self, loop: Loop, lines: list[str]) -> None:
        for entry in dict.fromkeys(loop.entries):
            self._edges[entry, loop.header] += lines

    def finish(self) -> None:
        """Gives each edge that has code a block of its own."""
        editor, blocks = self._editor, self._flow.blocks
        for (source, target), code in self._edges.items():
            label, branch = editor.fresh("race"), blocks[source].instructions[-1]
            editor.insert_before(self._function.last, f"{label[1:]}:", *code, f"  br label {target}")
            for index in range(branch.first, branch.last + 1):
                editor.replace_line(index, redirected(editor.line(index), target, label))
            for phi in (i for i in blocks[target].instructions if i.opcode == "phi"):
                editor.replace_line(phi.first, _coming_from(editor.line(phi.first), source, label))

    def _lap_counter(self, loop: Loop) -> str:
        """Of the iterations that have begun."""
        if loop.header not in self._lap_counters:
            self._lap_counters[loop.header] = laps = self._variable("i64")
            self.put_before(loop, [f"  store i64 0, ptr {laps}"])
            old, new = self._names(2)
            self._editor.insert_before(
                self._flow.blocks[loop.header].instructions[-1].first,
                f"  {old} = load i64, ptr {laps}",
                f"  {new} = add nuw nsw i64 {old}, 1",
                f"  store i64 {new}, ptr {laps}",
            )
        return self._lap_counters[loop.header]

    def _moved(self, address: str, offset: int) -> tuple[list[str], str]:
        if not offset:
            return [], address
        moved = self._editor.fresh("race")
        return [f"{moved} = getelementptr i8, ptr {address}, i64 {offset}"], moved

    def _variable(self, kind: str) -> str:
        name = self._editor.fresh("race")
        self._editor.insert_at_entry(self._function, f"  {name} = alloca {kind}")
        return name

    def _names(self, count: int) -> Iterable[str]:
        return [self._editor.fresh("race") for _ in range(count)]


def _coming_from(phi: str, old: str, new: str) -> str:
    """A switch may have had several edges to the phi's block, and the new block has one."""
    parts, ending = split_operands(phi), f", {old} ]"
    first, *repeats = (index for index, part in enumerate(parts) if part.endswith(ending))
    parts[first] = f"{parts[first].removesuffix(ending)}, {new} ]"
    return "  " + ", ".join(part for index, part in enumerate(parts) if index not in repeats).lstrip()
