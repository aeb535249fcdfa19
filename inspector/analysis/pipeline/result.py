"""A function's history, as plain data."""

import re
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct, field

from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.model.remark import Remark
from inspector.wording import counted

CONTEXT_LINES = 3
_ARGUMENT = re.compile(r"(?<!entry-exit) \(([-\w]+)\)$")


class Form(StrEnum):
    IR = "IR"
    MACHINE = "machine IR"
    ASSEMBLY = "assembly"


class CodeLine(Struct, frozen=True, gc=False):
    text: str  # without debug information, and without the numbers of metadata and attribute groups
    origin: int  # the stage that brought it in, in `FunctionHistory.stages`
    is_instruction: bool
    file: str = ""
    line: int = 0
    birth: int = 0  # its index in the lines of its origin

    def descends_from(self, other: "CodeLine") -> bool:
        return (self.origin, self.birth) == (other.origin, other.birth)


class Inlining(Struct, frozen=True):
    """One call that was inlined."""

    callee: str
    location: Location
    reason: str  # in LLVM's words, with its cost and threshold
    frame_bytes: int  # of the variables that it brought into the frame
    variables: tuple[str, ...]

    def __str__(self) -> str:
        names = f" ({', '.join(self.variables)})" if self.variables else ""
        growth = f"+{counted(self.frame_bytes, 'byte')}{names}: " if self.frame_bytes else ""
        return f"{growth}{self.reason}" + (f", at {self.location}" if self.location.line else "")


class DiffLine(Struct, frozen=True, gc=False):
    sign: str  # "+", "-" or " "
    code: CodeLine


class PassStage(Struct, frozen=True, kw_only=True):
    """A function after a pass that changed it."""

    pass_name: str = field(name="pass")
    function: str
    loop: str = ""  # such as `loop %for.body`, if the pass ran on one
    form: Form
    frame_bytes: int | None  # of its variables and spills, and from prologue insertion on of the whole frame
    frame_change: int = 0
    is_dynamic: bool = False  # it takes more stack as it runs
    inlinings: list[Inlining] = []
    lines: list[CodeLine]
    before: list[CodeLine]  # none where the form changes
    kept: list[int]  # for each of `lines`, its index in `before`; -1 if it is new, changed or moved

    @property
    def title(self) -> str:
        return f"{self.pass_name} on {self.loop}" if self.loop else self.pass_name

    @property
    def short_name(self) -> str:
        """A pass of the back end has a title, and then in brackets the name that llc takes."""
        return found[1] if (found := _ARGUMENT.search(self.pass_name)) else self.pass_name

    @property
    def added(self) -> int:
        return self.kept.count(-1)

    @property
    def removed(self) -> int:
        return len(self.before) - len(self.kept) + self.added

    @property
    def code(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def frame_text(self) -> str:
        return "" if self.frame_bytes is None else f"{self.frame_bytes:,}{'+' * self.is_dynamic}"

    @property
    def diff(self) -> str:
        """In the unified format."""
        text, before, after = [], 0, 0  # the lines that each side has passed
        every = self.diff_lines()
        passed = 0
        for hunk in hunks(every):
            before, after = before + hunk.start - passed, after + hunk.start - passed
            lines, passed = every[hunk.start : hunk.stop], hunk.stop
            old, new = (sum(line.sign != sign for line in lines) for sign in "+-")
            text.append(f"@@ -{before + bool(old)},{old} +{after + bool(new)},{new} @@")
            text += (line.sign + line.code.text for line in lines)
            before, after = before + old, after + new
        return "\n".join(text)

    def diff_lines(self) -> list[DiffLine]:
        """All lines of both sides."""
        merged: list[DiffLine] = []
        new: list[DiffLine] = []
        passed = 0
        for line, old in zip(self.lines, self.kept, strict=True):
            if old < 0:
                new.append(DiffLine("+", line))
            else:
                merged += (DiffLine("-", gone) for gone in self.before[passed:old])
                merged += (*new, DiffLine(" ", line))
                new, passed = [], old + 1
        return [*merged, *(DiffLine("-", gone) for gone in self.before[passed:]), *new]

    def __repr__(self) -> str:
        return f"<PassStage {self.title}: +{self.added} -{self.removed} lines of {self.form}>"


class FunctionHistory(Struct, frozen=True, kw_only=True):
    name: str
    file: str  # the input that defines it
    triple: str
    stages: list[PassStage]
    remarks: list[Remark]  # ours and LLVM's
    notes: list[str]  # what could not be told, and why

    @property
    def results(self) -> list[PassStage]:
        """The last IR and the assembly, as far as there are any."""
        last = {stage.form: stage for stage in self.stages if stage.lines}
        return [last[form] for form in (Form.IR, Form.ASSEMBLY) if form in last]

    def brought_in_by(self, line: CodeLine) -> PassStage:
        return self.stages[line.origin]

    def __repr__(self) -> str:
        return f"<FunctionHistory of {self.name}: {counted(len(self.stages), 'stage')}>"


class Pipeline(Struct, frozen=True):
    functions: list[FunctionHistory]
    findings: list[Finding]

    @property
    def stages(self) -> list[PassStage]:
        return [stage for function in self.functions for stage in function.stages]

    @property
    def remarks(self) -> list[Remark]:
        return [remark for function in self.functions for remark in function.remarks]

    def __repr__(self) -> str:
        return (
            f"<Pipeline of {counted(len(self.functions), 'function')}: {counted(len(self.stages), 'stage')}>"
        )


def hunks(lines: list[DiffLine]) -> Iterator[range]:
    """The changes, with a few lines around each."""
    start = end = 0
    for index, line in enumerate(lines):
        if line.sign != " ":
            if index - CONTEXT_LINES > end:
                if end:
                    yield range(start, end)
                start = index - CONTEXT_LINES
            end = min(index + CONTEXT_LINES + 1, len(lines))
    if end:
        yield range(start, end)
