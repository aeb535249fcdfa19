"""The executable and the libraries of a recorded process."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.symbols import add_sources, is_binary
from inspector.elf.dwarf.missing import missing_debug_info
from inspector.elf.file import Elf
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.toolchain.merged_calls import CallPlaces
from inspector.toolchain.sources import named_sources
from inspector.trace.readers.spool import Module
from inspector.trace.trace import Batch, Trace
from inspector.wording import as_text

# Findings point at the innermost frame that has a line, so these stay without, whatever is installed.
_SYSTEM_LIBRARIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")


class Modules:
    """Names addresses in the files that a recorded process had loaded, and gives the trace their sources."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._debug_info: dict[str, CallPlaces | None] = {}
        self._files = {""}

    def locate(self, module: Module, address: int, is_return: bool) -> Location:
        path = Path(module.path)
        if module.path not in self._debug_info:
            self._debug_info[module.path] = None
            with suppress(InputError, OSError):
                if path.is_file() and is_binary(path):
                    is_users = not module.path.startswith(_SYSTEM_LIBRARIES)
                    self._debug_info[module.path] = places = CallPlaces(Elf.open(path), is_users)
                    if is_users and ".so" not in path.suffixes:
                        self._trace.extend(Batch(findings=missing_debug_info(places)))
        info = self._debug_info[module.path]
        place = (info.runtime_call_at if is_return else info.locate)(address) if info else Location()
        if place.file not in self._files:
            self._files.add(place.file)
            add_sources(self._trace, named_sources([place.file], path))
        name = as_text(path.name)
        return place if place.function or not name else replace(place, function=f"{name}+{address:#x}")
