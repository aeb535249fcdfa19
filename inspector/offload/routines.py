"""OpenMP's device routines, where they differ from those of a machine that has only the host."""

from errno import EINVAL
from math import inf

from inspector.machine.guest import Routine
from inspector.offload.device import Device
from inspector.offload.items import Construct, Item, Use
from inspector.offload.storage import Mapping
from inspector.openmp.api import allocators
from inspector.openmp.core import accesses
from inspector.openmp.core.state import Thread
from inspector.openmp.settings import DEFAULT_ALLOCATOR
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_LARGEST = 1 << 36

serve("omp_get_num_devices omp_get_num_devices_")(lambda device, thread: device.count)
serve("omp_get_initial_device omp_get_initial_device_")(lambda device, thread: device.count)
serve("omp_is_initial_device omp_is_initial_device_")(lambda device, thread: not device.launch_of(thread))
serve("omp_get_device_num omp_get_device_num_")(
    lambda device, thread: 0 if device.launch_of(thread) else device.count
)
serve("__inspector_device_begin")(lambda device, thread: None)  # each entry begins the device


@serve("__inspector_device_fault", "pppp")
def fault(device: Device, thread: Thread, address: int, size: int, state: int, caller: int) -> None:
    thread.return_address = caller
    device.faults.of_access(thread, device.launch_of(thread), address, size, state)


@serve("omp_target_is_present", "pi")
def is_present(device: Device, thread: Thread, address: int, number: int) -> bool:
    return _shares_memory(device, number) or device.environment.find(address) is not None


@serve("omp_target_is_accessible", "ppi")
def is_accessible(device: Device, thread: Thread, address: int, size: int, number: int) -> bool:
    return _shares_memory(device, number)


@serve("omp_get_mapped_ptr", "pi")
def mapped_pointer(device: Device, thread: Thread, address: int, number: int) -> int:
    if _shares_memory(device, number):
        return address if -1 <= number <= device.count else 0
    return (device.environment.find(address) and device.device_address(address, address)) or 0


@serve("omp_target_alloc", "pi")
def allocate(device: Device, thread: Thread, size: int, number: int) -> int:
    if _shares_memory(device, number):
        return allocators.allocate(thread, 1, size, DEFAULT_ALLOCATOR)
    if not 0 < size <= _LARGEST:
        return 0
    block = Mapping(0, size, _use(thread, "omp_target_alloc", Item(0, 0, size, 0)))
    device.environment.storage.allocate(block)
    return block.device


@serve("omp_target_free", "pi")
def free(device: Device, thread: Thread, address: int, number: int) -> Routine:
    block = device.environment.storage.owner_of(address)
    if not block or block.host or block.device != address or block.ending:
        return (yield from allocators.free_as_write(thread, address))
    yield from accesses.record(thread, accesses.write(address, block.size))
    block.ending = _use(thread, "omp_target_free", block.origin.item)
    device.environment.storage.release(block)
    return None


@serve("omp_target_associate_ptr", "ppppi")
def associate(
    device: Device, thread: Thread, host: int, address: int, size: int, offset: int, number: int
) -> int:
    address += offset
    if mapping := device.environment.find(host, size):
        return 0 if (mapping.host, mapping.device) == (host, address) else EINVAL
    block = device.environment.storage.owner_of(address)
    if not (host and size and block and block.device <= address <= block.device + block.size - size):
        return EINVAL
    device.shadow.fill(host, size, 0)
    origin = _use(thread, "omp_target_associate_ptr", Item(host, host, size, 0))
    device.environment.add(Mapping(host, size, origin, address, count=inf))
    return 0


@serve("omp_target_disassociate_ptr", "pi")
def disassociate(device: Device, thread: Thread, host: int, number: int) -> int:
    mapping = device.environment.find(host)
    if not mapping or mapping.host != host or mapping.count != inf or mapping.is_resident or mapping.holds:
        return EINVAL
    device.environment.remove(mapping, _use(thread, "omp_target_disassociate_ptr", mapping.origin.item))
    return 0


def _shares_memory(device: Device, number: int) -> bool:
    return not device.has_number(number) or device.environment.shares_memory


def _use(thread: Thread, name: str, item: Item) -> Use:
    return Use(
        item, Construct(thread.process.host.locate(thread.return_address), name), thread.id, thread.clock
    )
