"""Finds the tool, in the order that the specification gives: the address space, then OMP_TOOL_LIBRARIES."""

import re
from collections.abc import Callable, Generator
from pathlib import Path

from inspector.machine.guest import Call, Host
from inspector.model.location import Location
from inspector.model.verdict import Gap
from inspector.openmp.settings import ToolSettings

START = "ompt_start_tool"
_OPENMP_VERSION, _RUNTIME_NAME = 202111, "IR Inspector"
_STARTED = "Tool was started and is using the OMPT interface."
_NONE_FOUND = "...searching tool libraries failed.\nNo OMP tool loaded."
_STREAMS = {"stdout": 1, "stderr": 2}

Steps = Generator[Call, int, int]


def is_needed(host: Host, settings: ToolSettings) -> bool:
    """Whether a search could find anything, or would be seen."""
    return settings.is_enabled and bool(
        settings.libraries or settings.log or host.tools.definition_of(START) or _preloaded(settings)
    )


def _preloaded(settings: ToolSettings) -> list[str]:
    """The loader has put these beside the engine, where the guest cannot see them."""
    paths = map(Path, re.split("[: ]+", settings.preloaded))
    return [str(path) for path in paths if path.is_file() and START.encode() in path.read_bytes()]


class Search:
    """Its log has libomp's words, since scripts and test suites read those."""

    def __init__(self, host: Host, settings: ToolSettings, call_tool: Callable[..., Call]) -> None:
        self._host, self._settings, self._call_tool = host, settings, call_tool
        self._log_name, self._log_mode = settings.log, "w"
        self.name = ""  # of the tool that was found

    def run(self) -> Steps:
        """Gives the address of the tool's `ompt_start_tool_result_t`, or 0."""
        yield from self._log("----- START LOGGING OF TOOL REGISTRATION -----\n")
        result = (yield from self._in_address_space()) or (yield from self._in_libraries())
        verdict = _STARTED if result else _NONE_FOUND
        yield from self._log(f"{verdict}\n----- END LOGGING OF TOOL REGISTRATION -----\n")
        return result

    def _in_address_space(self) -> Steps:
        host = self._host
        yield from self._log("Search for OMP tool in current address space... ")
        start = host.tools.definition_of(START)
        for name in _preloaded(self._settings):
            if not start and (library := (yield from self._open(name))):
                start = yield host.stub_call("__inspector_find_tool", library)
            elif not start:
                yield from self._note_failure(name)
        result = start and (yield from self._start(start))
        yield from self._log("Success.\n" if result else "Failed.\n")
        return result

    def _in_libraries(self) -> Steps:
        if not (libraries := self._settings.libraries):
            return (yield from self._log("No OMP_TOOL_LIBRARIES defined.\n"))
        yield from self._log(f"Searching tool libraries...\nOMP_TOOL_LIBRARIES = {libraries}\n")
        for name in filter(None, libraries.split(":")):
            if result := (yield from self._in_library(name)):
                return result
        return 0

    def _in_library(self, name: str) -> Steps:
        yield from self._log(f"Opening {name}... ")
        if library := (yield from self._open(name)):
            yield from self._log(f"Success. \nSearching for {START} in {name}... ")
        if not (start := library and (yield self._host.stub_call("__inspector_find_tool", library))):
            reason = yield from self._note_failure(name)
            return (yield from self._log(f"Failed: {reason}\n"))
        result = yield from self._start(start)
        yield from self._log(
            "Success.\n" if result else "Found but not using the OMPT interface.\nContinuing search...\n"
        )
        return result

    def _open(self, name: str) -> Steps:
        if opener := self._host.address_of("__inspector_open_tool"):
            return (yield self._call_tool(opener, self._host.memory.new_string(name)))
        return 0

    def _start(self, start: int) -> Steps:
        self.name = self._host.tools.adopt_library(start) or "the program's own"
        return (yield self._call_tool(start, _OPENMP_VERSION, self._host.memory.new_string(_RUNTIME_NAME)))

    def _note_failure(self, name: str) -> Generator[Call, int, str]:
        host, reason = (
            self._host,
            "the s390x machine loads no shared library, so give the tool's source or object",
        )
        if asker := host.address_of("__inspector_loader_error"):
            text = yield Call(asker)
            reason = host.memory.string(text) if text else f"it has no {START}"
        host.note_gap(Gap(f"An OMPT tool did not run: {reason}.", (Location(name),)))
        return reason

    def _log(self, text: str) -> Steps:
        """Gives 0."""
        if name := self._log_name:
            texts = map(self._host.memory.new_string, (name, self._log_mode, text))
            self._log_mode, stream = "a", _STREAMS.get(name.lower(), 0)
            if not (yield self._host.stub_call("__inspector_log_tool_search", stream, *texts)):
                self._log_name = ""
                self._host.note_gap(
                    Gap("OMP_TOOL_VERBOSE_INIT names a file that cannot be written.", (Location(name),))
                )
        return 0
