"""What the window remembers between starts."""

import os
from collections.abc import Sequence

import msgspec
from PySide6.QtCore import QByteArray, QSettings

from inspector.model.options import BuildOptions, RunOptions
from inspector.ui.theme import Scheme

MOST_RECENT = 10


class Recent(msgspec.Struct, frozen=True):
    """Files that were open together, and the options that the user last gave them."""

    files: tuple[str, ...]
    build: BuildOptions = BuildOptions()
    run: RunOptions = RunOptions()


class ProjectSettings(msgspec.Struct, frozen=True):
    build: str  # a line for the shell
    choice: str = ""  # a test's or a command's name, or such a line
    run: RunOptions = RunOptions()


class Settings:
    def __init__(self) -> None:
        self._store = QSettings(
            QSettings.Format.IniFormat, QSettings.Scope.UserScope, "ir-inspector", "window"
        )

    @property
    def recent(self) -> list[Recent]:
        try:
            return msgspec.json.decode(self.state("recent").data(), type=list[Recent])
        except msgspec.DecodeError:
            return []

    def note_recent(self, entry: Recent) -> None:
        self.set_recent([entry, *(other for other in self.recent if other.files != entry.files)])

    def set_recent(self, entries: Sequence[Recent]) -> None:
        self.set_state("recent", QByteArray(msgspec.json.encode(entries[:MOST_RECENT])))

    def project(self, folder: str) -> ProjectSettings | None:
        """They are kept here and not in the folder, whose own files must not choose what is run."""
        try:
            return msgspec.json.decode(self.state(_key_of(folder)).data(), type=ProjectSettings)
        except msgspec.DecodeError:
            return None

    def set_project(self, folder: str, entry: ProjectSettings) -> None:
        self.set_state(_key_of(folder), QByteArray(msgspec.json.encode(entry)))

    @property
    def scheme(self) -> Scheme:
        return next((scheme for scheme in Scheme if scheme == self._store.value("scheme")), Scheme.SYSTEM)

    def set_scheme(self, scheme: Scheme) -> None:
        self._store.setValue("scheme", scheme.value)

    @property
    def zoom(self) -> int:
        text = str(self._store.value("zoom"))
        return int(text) if text.removeprefix("-").isdecimal() else 0

    def set_zoom(self, points: int) -> None:
        self._store.setValue("zoom", points)

    def forget_layout(self) -> None:
        self._store.remove("layout")

    def state(self, name: str) -> QByteArray:
        """Empty if nothing was saved under `name`."""
        value = self._store.value(name)
        return value if isinstance(value, QByteArray) else QByteArray()

    def set_state(self, name: str, state: QByteArray) -> None:
        self._store.setValue(name, state)


def _key_of(folder: str) -> str:
    return f"projects/{os.fsencode(os.path.realpath(folder)).hex()}"
