"""Writes what depends on the thread into the IR. A function whose marks differ by its caller gets copies."""

import re
from collections.abc import Hashable, Iterator, Set
from itertools import count

from inspector.algorithms.graphs import reachable
from inspector.ir.instructions import CALLS, parse_call
from inspector.ir.names import COPY_SUFFIX
from inspector.ir.syntax import global_reference
from inspector.machine.probe_codes import Probe
from inspector.model.build import Stage
from inspector.passes.editor import Editor
from inspector.passes.race_probes.hooks import Hooks
from inspector.passes.race_probes.thread_dependence import FOLLOWED, MARK, ThreadDependence, Version

EXIT = "__inspector_unfollowed"

_NODE = re.compile(r"!\d+\b")
_OF_ONE_FUNCTION = re.compile(r"(?:distinct )?!DI(?:Location|LexicalBlock|LocalVariable|Label|AssignID)")
_RETAINED = re.compile(r", retainedNodes: !\d+")
_LINKAGE = re.compile(
    r"\b(?:internal|private|linkonce_odr|weak_odr|available_externally|dso_local|hidden|protected) "
)
_COMDAT = re.compile(r" comdat(?:\([^)]*\))?")


def mark_thread_dependence(ir: str, unchecked: Set[str]) -> str:
    editor = Editor(Stage("", ir), "race probes")
    dependence = ThreadDependence(editor.module, unchecked)
    return _Writer(editor, dependence).write() if dependence.originals else ir


def distinct_versions(dependence: ThreadDependence) -> dict[Version, Version]:
    """For each version that can run, one with the same code; the original, if that is one."""
    originals = dict(dependence.originals)
    used = reachable(originals.values(), lambda version: version.callees.values(), set())
    for version in used:
        originals.setdefault(version.function.name, Version(version.function))
    versions = [*originals.values(), *sorted(used.difference(originals.values()), key=_own_code)]
    same, known = dict.fromkeys(versions, versions[0]), 0
    while known < (known := len(set(same.values()))) or known == 1 == len(originals) - 1:
        first: dict[Hashable, Version] = {}
        same = {
            version: first.setdefault(
                (same[version], _own_code(version), _calls(version, same, originals)), version
            )
            for version in versions
        }
    return same


def _own_code(version: Version) -> tuple[str, tuple[tuple[int, ...], ...]]:
    changes = version.marks, version.exits, version.exchanges
    return version.function.name, tuple(tuple(sorted(lines)) for lines in changes)


def _calls(version: Version, same: dict[Version, Version], originals: dict[str, Version]) -> Hashable:
    return frozenset(
        (line, same[callee])
        for line, callee in version.callees.items()
        if same[callee] is not same[originals[callee.function.name]]
    )


class _Writer:
    def __init__(self, editor: Editor, dependence: ThreadDependence) -> None:
        self._editor, self._module, self._hooks = editor, editor.module, Hooks(editor)
        self._same = distinct_versions(dependence)
        self._references: dict[Version, str] = {}
        seen = set[str]()
        for number, version in enumerate(dict.fromkeys(self._same.values())):  # the originals come first
            name = version.function.name
            copy = global_reference(f"{name}{COPY_SUFFIX}{number}")
            self._references[version] = copy if name in seen else version.function.reference
            seen.add(name)
        self._numbers = count(max((int(node[1:]) for node in self._module.metadata.nodes), default=0) + 1)
        self._nodes: dict[int, str] = {}

    def write(self) -> str:
        editor = self._editor
        for version, reference in self._references.items():
            changed = self._changed_lines(version)
            if reference == version.function.reference:
                for index, text in changed.items():
                    editor.replace_line(index, text)
            else:
                editor.insert_after(version.function.last, *self._copy(version, reference, changed))
        nodes = (f"!{number} = {text}" for number, text in sorted(self._nodes.items()))
        return "\n".join([editor.finish().ir, *nodes])

    def _changed_lines(self, version: Version) -> dict[int, str]:
        editor, lines = self._editor, self._module.lines
        changed: dict[int, str] = {}
        for instruction in version.function.instructions:
            first, last = instruction.first, instruction.last
            if instruction.opcode in CALLS:
                call = parse_call(instruction)
                if (target := self._target(version, first, call.callee)) not in ("", call.target):
                    changed[first] = lines[first].replace(f"{call.target}(", f"{target}(", 1)
            if first in version.marks:
                changed[last] = f"{changed.get(last, lines[last])}, !{MARK} !{{}}"
            if first in version.exchanges:
                begin, end = (self._hooks.note(Probe.FOLLOWED, "null", value) for value in (1, 0))
                changed[first] = f"  {begin}\n{changed.get(first, lines[first])}"
                changed[last] = f"{changed.get(last, lines[last])}\n  {end}"
            if first in version.exits:
                note = f"  call void {editor.declare('void', EXIT, '', 'nomerge nounwind')}()"
                suffix = (
                    editor.debug_suffix(version.function, instruction)
                    if instruction.attachment("dbg")
                    else ""
                )
                changed[first] = f"{note}{suffix}\n{changed.get(first, lines[first])}"
        return changed

    def _target(self, version: Version, line: int, name: str) -> str:
        if callee := version.callees.get(line):
            return self._references[self._same[callee]]
        if name in FOLLOWED and (asked := self._module.function(name)) and not asked.is_definition:
            result = asked.head.split()[-1]
            return self._editor.declare(result, FOLLOWED[name], asked.parameter_text, "nomerge nounwind")
        return ""

    def _copy(self, version: Version, reference: str, changed: dict[int, str]) -> Iterator[str]:
        """LLVM lets no two functions share a subprogram, nor anything in its scope."""
        function, lines, nodes = version.function, self._module.lines, self._module.metadata.nodes
        copies: dict[str, str] = {}

        def copied(found: re.Match[str]) -> str:
            node, text = found[0], nodes.get(found[0], "")
            is_loop = text.startswith(f"distinct !{{{node},")
            if node not in copies and (
                node == function.subprogram or is_loop or _OF_ONE_FUNCTION.match(text)
            ):
                copies[node] = f"!{(number := next(self._numbers))}"
                self._nodes[number] = _NODE.sub(copied, _RETAINED.sub("", text))
            return copies.get(node, node)

        head, trailer = _LINKAGE.sub("", function.head), _COMDAT.sub("", function.trailer)
        yield _NODE.sub(copied, f"define internal {head}{reference}({function.parameter_text}){trailer}")
        for index in range(function.first + 1, function.last + 1):
            yield from _NODE.sub(copied, changed.get(index, lines[index])).split("\n")
