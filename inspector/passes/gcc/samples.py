"""Makes some lines of the assembly from marks.py record their accesses. See passes/samples.py."""

import re
from collections.abc import Set

from inspector.machine.probe_codes import GATE
from inspector.model.marks import MarkKind
from inspector.passes.gcc.marks import MARK_PREFIX
from inspector.passes.samples import Line
from inspector.toolchain.sources import numbered_files

_HOOKS = {
    MarkKind.ITERATION: "iteration",
    MarkKind.SIMD_LANE: "iteration",
    MarkKind.END_ITERATIONS: "end",
    MarkKind.END_SIMD_LANES: "end",
    MarkKind.END_OF_TEAM: "end_of_team",
}
_CALLS = {
    f"\tcall\t{MARK_PREFIX}{kind}@PLT": f"\tcall\t__inspector_sample_{hook}" for kind, hook in _HOOKS.items()
}
_IS_CALL = re.compile(r"\tcall\t(?!GOMP_|omp_|__tsan_func|__tls|__inspector_(?!bytes))")
# The access itself follows its gate, and has been made by the next of these.
_ENDS_STRETCH = re.compile(
    r"\t(?:call|j\w+|ret|inspector_save_flags)\b|#APP|\.L\d+:|\t\.value\t0x6666|\tdata16"
)
# It may stand between a comparison and its jump.
_SAVE = "\tinspector_save_flags"
_CLOSE = f"{_SAVE}\n\tcall\t__inspector_close_sample\n\tinspector_restore_flags"


def sampled_assembly(assembly: str, watched: Set[Line]) -> str:
    lines, files = assembly.split("\n"), dict(numbered_files(assembly))
    edited, is_watched, is_open = list[str](), False, False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("\t.loc "):
            number, row = line.split()[1:3]
            is_watched = (files.get(number), int(row)) in watched
        elif is_open and _ENDS_STRETCH.match(line):
            edited.append(_CLOSE)
            is_open = False
        if line in _CALLS:
            edited.append(_CALLS[line])
        elif is_watched and following.startswith(f"# {GATE} ") and edited[-1] != _SAVE:
            size = int(following.split()[2].partition(";")[0]) >> 8
            edited += [f"\tmovl\t${size}, %esi", "\tcall\t__inspector_open_access"]
            is_open = True
        elif is_watched and (edited[-1] == _SAVE or _IS_CALL.match(line)):
            edited.append("\tcall\t__inspector_open_call")
            is_open = True
        edited.append(line)
    return "\n".join(edited)
