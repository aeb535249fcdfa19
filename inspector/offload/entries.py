"""The device, as the engine sees it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from inspector.machine.guest import Entry
from inspector.model.directive import Directive
from inspector.offload import clang, gcc, routines
from inspector.offload.device import Device
from inspector.openmp.core.state import Thread
from inspector.races.detector import Detector


def device_entries(directives: Sequence[Directive], detector: Detector) -> dict[str, Entry]:
    """They replace the runtime's own of the same names."""
    devices: list[Device] = []

    def with_device(handler: Callable[..., Any], thread: Thread, *arguments: int) -> Any:
        if not devices:
            devices.append(Device(thread.process, directives, detector.witness))
            thread.process.host.original_of = devices[0].host_address
            devices[0].begin(thread)
        return handler(devices[0], thread, *arguments)

    tables = clang.ENTRIES | gcc.ENTRIES | routines.ENTRIES
    return {
        name: entry._replace(handler=partial(with_device, entry.handler)) for name, entry in tables.items()
    }
