"""The user's files on disk: noticing changes, and writing edits back."""

import codecs
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from inspector.model.errors import InputError
from inspector.trace.files import atomic_write

QUIET_MS = 200  # an editor or a compiler writes in several steps


class FileWatcher(QObject):
    """Signals once a watched file has new contents, also after it was deleted and made again."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._watcher = QFileSystemWatcher(self)
        self._timer = QTimer(self, singleShot=True, interval=QUIET_MS)
        self._timer.timeout.connect(self._compare)
        self._watcher.fileChanged.connect(self._wait_for_quiet)
        self._watcher.directoryChanged.connect(self._note_folder)

    def watch(self, paths: Iterable[str]) -> None:
        """Takes the files' present contents as known."""
        self._stamps = {}
        self.also_watch(paths)

    def also_watch(self, paths: Iterable[str]) -> None:
        self._stamps = {Path(path): _stamp(Path(path)) for path in paths} | self._stamps
        self._arm()

    def _arm(self) -> None:
        if armed := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(armed)
        wanted = {path if path.exists() else path.parent for path in self._stamps}
        if present := [str(path) for path in wanted if path.exists()]:
            self._watcher.addPaths(present)

    def _wait_for_quiet(self) -> None:
        self._timer.start()

    def _note_folder(self) -> None:
        if not self._timer.isActive():  # a busy folder never goes quiet
            self._timer.start()

    def _compare(self) -> None:
        self._arm()
        stamps = {path: _stamp(path) or known for path, known in self._stamps.items()}
        if stamps != self._stamps:
            self._stamps = stamps
            self.changed.emit()


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def write_source(original: Path, text: str, destination: Path) -> None:
    """Keeps the line endings and the byte order mark of `original`."""
    old = original.read_bytes()
    try:
        old.decode()
    except UnicodeDecodeError:
        raise InputError(f"{original} is not UTF-8, so saving it from here would damage it") from None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    data = (text.replace("\n", "\r\n") if b"\r\n" in old else text).encode()
    with atomic_write(destination) as file:
        file.write(codecs.BOM_UTF8 + data if old.startswith(codecs.BOM_UTF8) else data)
