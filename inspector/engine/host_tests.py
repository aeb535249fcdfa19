"""Names the test that a host was running when each finding was made."""

import ctypes

from msgspec.structs import replace

from inspector.machine.memory import libc
from inspector.model.finding import Finding
from inspector.projects.tests import PYTEST_VARIABLE, pytest_name
from inspector.trace.trace import Batch


class HostTests:
    def __init__(self) -> None:
        self._tests: dict[Finding, str | None] = {}
        self._getenv = libc["getenv"]  # the host's
        self._getenv.restype = ctypes.c_char_p

    def named(self, batch: Batch) -> Batch:
        if not batch.has_findings:
            return batch
        test = pytest_name((self._getenv(PYTEST_VARIABLE.encode()) or b"").decode(errors="replace")) or None

        def name(finding: Finding) -> Finding:
            return replace(finding, test=self._tests.setdefault(finding, test))

        return replace(
            batch,
            findings=[*map(name, batch.findings)],
            withdrawn=[*map(name, batch.withdrawn)],
            revisions=[(name(old), name(new)) for old, new in batch.revisions],
        )
