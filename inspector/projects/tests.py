"""The tests that a build folder declares to CTest or to Meson. The files are only read; nothing runs."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

CTEST_FILE, MESON_FILE = "CTestTestfile.cmake", "meson-info/intro-tests.json"
PYTEST_VARIABLE = "PYTEST_CURRENT_TEST"

_CALL = re.compile(
    r'^\s*(\w+)\s*\(((?:\[(=*)\[.*?\]\3\]|"(?:\\.|[^"\\])*"|\\.|[^)])*+)\)', re.MULTILINE | re.DOTALL
)
_ARGUMENT = re.compile(r'\[(=*)\[(.*?)\]\1\]|"((?:\\.|[^"\\])*)"|(\S+)', re.DOTALL)


class DeclaredTest(NamedTuple):
    name: str
    command: list[str]
    folder: str
    environment: dict[str, str]


class _MesonTest(msgspec.Struct):
    name: str
    cmd: list[str]
    workdir: str | None = None
    env: dict[str, str] = {}


def declared_tests(build_folder: Path) -> list[DeclaredTest]:
    with suppress(OSError, msgspec.DecodeError):
        tests = msgspec.json.decode((build_folder / MESON_FILE).read_bytes(), type=list[_MesonTest])
        return [
            DeclaredTest(each.name, each.cmd, each.workdir or str(build_folder), each.env) for each in tests
        ]
    found: dict[str, DeclaredTest] = {}
    for folder, call, words in _calls(build_folder / CTEST_FILE, build_folder, set()):
        if call == "add_test" and len(words) > 1:
            found[words[0]] = DeclaredTest(words[0], words[1:], str(folder), {})
        elif call == "set_tests_properties" and words[0] in found:
            test, properties = found[words[0]], dict(zip(words[2::2], words[3::2], strict=False))
            settings = (each.partition("=") for each in properties.get("ENVIRONMENT", "").split(";"))
            test.environment.update((name, value) for name, _, value in settings if name)
            found[test.name] = test._replace(folder=properties.get("WORKING_DIRECTORY", test.folder))
    return [*found.values()]


def _calls(file: Path, folder: Path, seen: set[str]) -> Iterator[tuple[Path, str, list[str]]]:
    if os.path.realpath(file) in seen or not os.path.isfile(file):  # noqa: PTH113  # it raises no error
        return
    seen.add(os.path.realpath(file))
    for call, text, _ in _CALL.findall(os.fsdecode(file.read_bytes()) if os.access(file, os.R_OK) else ""):
        words = [
            raw or re.sub(r"\\(.)", r"\1", quoted or bare) for _, raw, quoted, bare in _ARGUMENT.findall(text)
        ]
        if not words or "\0" in text:
            continue
        if call.lower() == "subdirs":
            yield from _calls(folder / words[0] / CTEST_FILE, folder / words[0], seen)
        elif call.lower() == "include":
            yield from _calls(folder / words[0], folder, seen)
        else:
            yield folder, call.lower(), words


def pytest_name(setting: str) -> str:
    """Without its phase."""
    return setting.rpartition(" (")[0]


def build_folder_of(path: Path) -> Path | None:
    """The outermost one that holds `path` and declares tests."""
    folders = (path, *path.parents)
    holders = [
        each for each in folders if any(os.access(each / name, os.R_OK) for name in (CTEST_FILE, MESON_FILE))
    ]
    return holders[-1] if holders else None


def running_test(
    tests: Iterable[DeclaredTest], command: Sequence[str], folder: str, environment: Mapping[str, str]
) -> str | None:
    """Test runners do not tell a program its test's name, so it is known by its command.

    An interpreter may stand before the declared one. Tests with one command differ in their surroundings.
    """

    def is_its_command(test: DeclaredTest) -> bool:
        tail = command[-len(test.command) :]
        return (
            bool(tail) and Path(tail[0]).name == Path(test.command[0]).name and tail[1:] == test.command[1:]
        )

    def likeness(test: DeclaredTest) -> tuple[object, ...]:
        agreeing = sum(
            1 if environment.get(name) == value else -1 for name, value in test.environment.items()
        )
        return test.command[0] in command, os.path.realpath(test.folder) == folder, agreeing

    best = max(filter(is_its_command, tests), key=likeness, default=None)
    return best and best.name
