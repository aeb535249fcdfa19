"""Edits to the user's files: as a diff, and as something to apply and take back."""

import os
from collections.abc import Iterator, Mapping, Sequence
from difflib import unified_diff
from pathlib import Path

from inspector.fixes.rewriting import Edit
from inspector.model.cause import Replacement
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.statements.code import Code
from inspector.statements.sources import Sources, exact_bytes, exact_text
from inspector.trace.files import atomic_write


class Patch:
    def __init__(self, edits: Mapping[str, Sequence[Edit]], sources: Sources) -> None:
        self._edits, self._codes = edits, {file: sources.code(file) for file in sorted(edits)}
        self.before = {file: code.text for file, code in self._codes.items()}
        self.after = {file: _edited(text, edits[file]) for file, text in self.before.items()}

    def __bool__(self) -> bool:
        return self.before != self.after

    def __bytes__(self) -> bytes:
        """For `patch -p1` in the working folder, or in `/` if a file lies outside that."""
        return exact_bytes("".join(self._diff_lines()))

    def __str__(self) -> str:
        return bytes(self).decode(errors="replace")

    def __repr__(self) -> str:
        return f"<Patch of {', '.join(Path(file).name for file in self.before) or 'no file'}>"

    @property
    def root(self) -> Path:
        """The folder that its paths start from."""
        is_inside = all(_real(file).is_relative_to(Path.cwd()) for file in self.before)
        return Path.cwd() if is_inside else Path("/")

    def apply(self) -> None:
        _replace_files(self.before, self.after, "the fix was tried")

    def undo(self) -> None:
        _replace_files(self.after, self.before, "the fix was applied")

    def original_line(self, file: str, line: int) -> int:
        """Of a line of the edited file."""
        code, added = self._codes.get(file), 0
        for start, end, text in self._edits.get(file, ()):
            assert code
            first, old, new = code.line_at(start), code.text.count("\n", start, end), text.count("\n")
            if line - added <= first + new:
                return min(line - added, first + old)
            added += new - old
        return line - added

    def replacements(self) -> tuple[Replacement, ...]:
        return tuple(
            Replacement(_place(code, start), _place(code, end), exact_bytes(text).decode(errors="replace"))
            for file, code in self._codes.items()
            for start, end, text in self._edits[file]
        )

    def _diff_lines(self) -> Iterator[str]:
        for file in self.before:
            name = str(_real(file).relative_to(self.root))
            name += "\t" * (" " in name)  # so that `patch` sees where it ends
            for line in unified_diff(
                _lines(self.before[file]), _lines(self.after[file]), f"a/{name}", f"b/{name}"
            ):
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _real(file: str) -> Path:
    """`patch` follows no link."""
    return Path(os.path.realpath(file))


def _lines(text: str) -> list[str]:
    """`splitlines` would also break at a form feed."""
    *whole, last = text.split("\n")
    return [*(f"{line}\n" for line in whole), *filter(None, [last])]


def _edited(text: str, edits: Sequence[Edit]) -> str:
    for start, end, new in reversed(edits):
        text = text[:start] + new + text[end:]
    return text


def _place(code: Code, offset: int) -> Location:
    line = code.line_at(offset)
    return Location(code.path, line, column=offset - code.offset(line) + 1)


def _replace_files(old: Mapping[str, str], new: Mapping[str, str], since: str) -> None:
    """All or none."""
    for file, text in old.items():
        if exact_text(file) != text:
            raise InputError(f"this file has changed since {since}, so it is left as it is", Location(file))
        if not os.access(file, os.W_OK):
            raise InputError("this file is read-only", Location(file))
    written = []
    try:
        for file, text in new.items():
            _write(file, text)
            written.append(file)
    except InputError:
        for file in written:
            _write(file, old[file])
        raise


def _write(file: str, text: str) -> None:
    with atomic_write(Path(file)) as output:
        output.write(exact_bytes(text))
