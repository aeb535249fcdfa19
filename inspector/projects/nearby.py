"""The libraries that a process may load later. They must be known at its start, to be linked with it."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from inspector.elf.dynamic import search_path
from inspector.elf.file import Elf
from inspector.projects.section import is_our_program, read_section
from inspector.toolchain import cache

_BUILD_FOLDER_MARKS = ("CMakeCache.txt", "build.ninja", "config.status")
_MOST_ENTRIES = 20_000  # looked at below one folder
_NEAR, _WHOLE = 2, 16  # how many levels of folders


def nearby_libraries(
    first: str, command: Sequence[str], environment: Mapping[str, str], folder: str
) -> list[str]:
    """`first` is the program, or the first library that a host loads. The loader's own search comes first."""
    home = Path(first).parent
    searched = *environment.get("LD_LIBRARY_PATH", "").split(":"), *search_path(Elf.open(Path(first)))
    settings = (value for name, value in environment.items() if "PLUGIN" in name or "MODULE_" in name)
    named = [word.rpartition("=")[2] for word in command[1:]] + [
        each for value in settings for each in value.split(":")
    ]
    places = [(Path(folder, name), 0) for name in (*searched, *_remembered(first)) if name]
    places += ((Path(folder, name), _NEAR) for name in named if name and "\0" not in name and len(name) < 256)
    lineage = home, *home.parents
    packages = [each for each in lineage if os.access(each / "__init__.py", os.F_OK)]
    builds = [
        each for each in lineage if any(os.access(each / name, os.F_OK) for name in _BUILD_FOLDER_MARKS)
    ]
    places += ((each, _WHOLE) for each in (*packages[-1:], *builds[-1:]))
    if is_our_program(first):
        places += (home, _NEAR), (home.parent / "lib", _NEAR), (Path(folder), 1)
    else:
        places += (home, 0), *((each.parent, 0) for each in packages[-1:])
    files = (
        file
        for place, depth in dict.fromkeys(places)
        for file in islice(files_below(place, depth), _MOST_ENTRIES)
    )
    libraries = dict.fromkeys(
        file for file in files if file.endswith(".so") or ".so." in file.rpartition("/")[2]
    )
    return [
        each for each in libraries if Path(each).is_file() and read_section(each) and not is_our_program(each)
    ]


def remember(first: str, libraries: Iterable[str]) -> None:
    """For the next run, where these were not found in time."""
    known = dict.fromkeys([*_remembered(first), *libraries])
    _notes(first).write_bytes(os.fsencode("\0".join(known)))


def _remembered(first: str) -> list[str]:
    with suppress(OSError):
        return os.fsdecode(_notes(first).read_bytes()).split("\0")
    return []


def _notes(first: str) -> Path:
    return cache.cache_folder("plugins") / cache.digest(os.path.realpath(first))


def files_below(place: Path, depth: int) -> Iterator[str]:
    """The nearest come first."""
    yield str(place)
    waiting = deque([(str(place), depth)])
    while waiting:
        folder, depth = waiting.popleft()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(islice(entries, _MOST_ENTRIES), key=lambda entry: entry.name):
                yield entry.path
                is_inner = entry.name[0] != "." and entry.name not in ("__pycache__", "CMakeFiles")
                is_inner |= entry.name == ".libs"  # libtool's
                if depth and is_inner and entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, depth - 1))
