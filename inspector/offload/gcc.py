"""libgomp's entries for a device, which GCC and gfortran call."""

from collections.abc import Callable
from functools import partial

from inspector.machine.guest import Routine
from inspector.offload import items
from inspector.offload.device import Device
from inspector.offload.items import Item
from inspector.openmp.core import task_memory
from inspector.openmp.core.state import Thread
from inspector.openmp.gomp import tasks
from inspector.openmp.table import EntryTable
from inspector.trace.events import TaskFlag

ENTRIES = EntryTable()
serve = ENTRIES.serve

_NOWAIT, _EXITS = 0x1, 0x2
# `enum gomp_map_kind`. In the kinds that no name here covers, the two low bits are `TO` and `FROM`.
_DESCRIPTOR, _FIRSTPRIVATE, _STRUCT = 0x05, 0x0C, (0x1C, 0x5C)
_POINTERS = (0x04, 0x1E)  # to a Fortran array or a reference: the region gets the pointer's address
_ATTACHED = (0x1D, 0x50, 0x52)
_FIXED = {
    0x07: items.DELETE,
    0x0D: items.LITERAL,
    0x0E: items.RETURNED,
    0x0F: 0,  # a section of no length
    0x10: items.RETURNED,
    0x17: 0,  # release
    0x1F: items.DELETE,
    0x51: items.LITERAL,  # detach
    0xD1: items.LITERAL,
}
_HAS_SIZE = (0x07, 0x17)
_ALWAYS, _IMPLICIT, _PRESENT = 0x10, 0x60, 0x80


def _read_items(
    thread: Thread, count: int, addresses: int, sizes: int, kinds: int, is_region: bool
) -> list[Item]:
    """The first `count` are the clauses' own, in order.

    gfortran's pointers and descriptors often lie in a frame that ends before the mapping does. So they are
    never mapped: a region gets private copies, and those that are mapped anyway are kept up to date.
    """
    process, memory = thread.process, thread.memory
    starts, lengths = process.read_words(addresses, count), process.read_words(sizes, count, "q")
    own, more, descriptor = list[Item](), list[Item](), range(0)
    copied = items.PRIVATE | items.TO if is_region else items.LITERAL
    for index, code in enumerate(memory.array(kinds, "u2", count).tolist()):
        kind, address, size = code & 0xFF, starts[index], lengths[index]
        if kind in _FIXED:
            item = Item(address, address, size * (kind in _HAS_SIZE), _FIXED[kind])
        elif not address:  # an absent optional argument
            item = Item(0, 0, 0, items.LITERAL)
        elif kind in _STRUCT:
            members = range(index + 1, index + 1 + size)
            first = min(starts[each] for each in members)
            item = Item(
                address, first, max(starts[each] + lengths[each] for each in members) - first, items.IMPLICIT
            )
        elif kind == _FIRSTPRIVATE:
            item = Item(address, address, size, copied)
        elif kind == _DESCRIPTOR:
            item, descriptor = Item(address, address, size, copied), range(address, address + size)
            more.append(Item(address, address, size, items.TO | items.ALWAYS | items.IF_PRESENT))
        elif kind in _POINTERS or kind in _ATTACHED:
            is_copied = kind in _POINTERS and address not in descriptor
            item = Item(address, address, 8, copied) if is_copied else Item(address, address, 0, 0)
            more.append(Item(address, (memory.word(address) + size) % 2**64, 8, items.ATTACH | items.ALWAYS))
        else:
            is_implicit = kind & _IMPLICIT == _IMPLICIT
            flags = kind & (items.TO | items.FROM) | items.ALWAYS * bool(kind & _ALWAYS)
            item = Item(
                address,
                address,
                size,
                flags | items.IMPLICIT * is_implicit | items.PRESENT * bool(kind & _PRESENT),
            )
        own.append(item)
    return own + more


@serve("GOMP_target_ext", "ipppppupp")
def target(device: Device, thread: Thread, number: int, function: int, count: int, *rest: int) -> Routine:
    if not device.is_chosen(thread, number):
        return tasks.target(thread, number, function, count, *rest)
    addresses, sizes, kinds, flags, depend, clauses = rest
    listed, limit = (
        _read_items(thread, count, addresses, sizes, kinds, True),
        tasks.thread_limit(thread, clauses),
    )
    environment = device.environment
    for index, item in enumerate(listed[:count]):
        if item.flags & items.PRIVATE and (mapping := environment.find(item.begin)) and mapping.is_resident:
            is_pointer = thread.memory.array(kinds, "u2", count)[index] & 0xFF != _FIRSTPRIVATE
            listed[index] = item._replace(size=0, flags=0) if is_pointer else item
    # A deferred region must not see what happens to the originals meanwhile.
    copies = environment.copy_privately(thread, device.construct_at(thread.return_address, "target"), listed)

    def arguments() -> list[int]:
        return [device.argument(item, copies.get(index)) for index, item in enumerate(listed[:count])]

    work = partial(
        device.launch,
        function=function,
        listed=listed,
        arguments=arguments,
        thread_limit=limit,
        copies=copies,
    )
    return _in_order(thread, work, flags, depend)


@serve("GOMP_target_data_ext", "ipppp")
def begin_data(
    device: Device, thread: Thread, number: int, count: int, addresses: int, *rest: int
) -> Routine:
    listed = (
        _read_items(thread, count, addresses, rest[0], rest[1], False)
        if device.is_chosen(thread, number)
        else []
    )
    construct = device.construct_at(thread.return_address, "target data")
    device.open_regions.setdefault(thread.id, []).append((construct, listed))
    device.environment.enter(thread, construct, listed)
    for index, item in enumerate(listed):
        if item.flags & items.RETURNED and (address := device.device_address(item.base, item.begin)):
            thread.memory.write(addresses + 8 * index, address)
    yield from device.record_moves(thread)
    return None


@serve("GOMP_target_end_data")
def end_data(device: Device, thread: Thread) -> Routine:
    if regions := device.open_regions.get(thread.id):
        device.environment.exit(thread, *regions.pop())
    yield from device.record_moves(thread)
    return None


def _move_data(
    is_update: bool, device: Device, thread: Thread, number: int, count: int, *rest: int
) -> Routine | None:
    addresses, sizes, kinds, flags, depend = rest
    if not device.is_chosen(thread, number):
        return tasks.move_data(thread, flags, depend)
    listed, environment = _read_items(thread, count, addresses, sizes, kinds, False), device.environment
    name, action = (
        ("target update", environment.update)
        if is_update
        else ("target exit data", environment.exit)
        if flags & _EXITS
        else ("target enter data", environment.enter)
    )
    construct = device.construct_at(thread.return_address, name)

    def work(runner: Thread) -> Routine:
        action(runner, construct, listed)
        yield from device.record_moves(runner)
        return None

    return _in_order(thread, work, flags, depend)


serve("GOMP_target_update_ext", "ippppup")(partial(_move_data, True))
serve("GOMP_target_enter_exit_data", "ippppup")(partial(_move_data, False))


def _in_order(thread: Thread, work: Callable[[Thread], Routine], flags: int, depend: int) -> Routine:
    if not (flags & _NOWAIT or depend):
        return work(thread)
    caller = thread.return_address

    def body(runner: Thread) -> Routine:
        runner.return_address = caller
        return work(runner)

    task = task_memory.allocate(thread, 0, TaskFlag.TARGET)
    task.body, task.has_body = body, True
    return tasks.start(thread, task, bool(flags & _NOWAIT), depend)
