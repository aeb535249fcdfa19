"""The texts of a program's source files."""

from contextlib import suppress
from pathlib import Path, PurePath

from inspector.ir.reader import MAX_BYTES
from inspector.toolchain.text import read_text
from inspector.ui.code.lexers import lexer_for


class SourceFiles:
    def __init__(self, texts: dict[str, str] | None = None) -> None:
        self.take(texts or {})

    def take(self, texts: dict[str, str]) -> None:
        self.texts = texts
        self._spellings: dict[str, str] = {}

    def spell(self, file: str) -> str:
        """Debug information may spell a path otherwise: takes the source that shares its longest ending."""
        if file in self.texts or not file:
            return file
        if file not in self._spellings:
            parts = PurePath(file).parts
            endings = (parts[start:] for start in range(len(parts)))
            paths = (
                path for end in endings for path in self.texts if PurePath(path).parts[-len(end) :] == end
            )
            self._spellings[file] = next(paths, file)
        return self._spellings[file]

    def has(self, file: str) -> bool:
        return self.spell(file) in self.texts


def read_for_preview(paths: list[str]) -> dict[str, str]:
    """The files as they are, to show while they are built, or when they cannot be."""
    texts = {}
    for path in filter(lexer_for, paths):
        with suppress(OSError):
            if Path(path).stat().st_size <= MAX_BYTES:
                texts[path] = read_text(Path(path))
    return texts
