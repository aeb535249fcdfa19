"""libomptarget's entries, which Clang and flang call."""

import re
from collections.abc import Generator, Iterator, Sequence
from itertools import product

from inspector.machine.guest import Call, Routine
from inspector.offload import items
from inspector.offload.clauses import name_of
from inspector.offload.device import Device
from inspector.offload.items import Item
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.table import EntryTable
from inspector.races.source_text import INDEX

ENTRIES = EntryTable()
serve = ENTRIES.serve

_RUN_ON_HOST = 1
_LISTS = "plipppppp"
_SUBSCRIPTS = re.compile(rf"(?:{INDEX})+$")


class _Components(dict[int, list[Item]]):
    """What the mappers that are running have pushed, by thread."""

    def __init__(self, process: Process) -> None:
        super().__init__()


serve("__tgt_register_requires")(lambda device, thread: None)  # of Clang before 19


@serve("__tgt_target_kernel", "pliipp")
def kernel(
    device: Device, thread: Thread, ident: int, number: int, teams: int, threads: int, *rest: int
) -> Routine:
    return _launch(device, thread, number, None, *rest)


@serve("__inspector_flang_kernel", "pliipp")
def flang_kernel(
    device: Device, thread: Thread, slots: int, number: int, count: int, threads: int, *rest: int
) -> Routine:
    """See passes/device.py."""
    return _launch(device, thread, number, thread.process.read_words(slots, count), *rest)


def _launch(
    device: Device,
    thread: Thread,
    number: int,
    host_arguments: Sequence[int] | None,
    function: int,
    record: int,
) -> Routine:
    if not device.is_chosen(thread, number):
        return _RUN_ON_HOST
    memory, values = thread.memory, list[int]()
    count, *lists = memory.load(memory.layout("4xI6Q"), record)
    listed = yield from _read_items(thread, count, *lists)
    copies = device.environment.copy_privately(
        thread, device.construct_at(thread.return_address, "target"), listed
    )

    def arguments() -> list[int]:
        words = []
        for index, item in enumerate(listed):
            if item.flags & items.PARAMETER:
                words.append(device.argument(item, copies.get(index)))
                if host_arguments and item.flags & items.LITERAL:  # flang passes even a value by reference
                    values.append(thread.process.allocate(8))
                    memory.store(memory.layout("Q"), values[-1], words[-1])
                    words[-1] = values[-1]
        return [*host_arguments[: len(host_arguments) - len(words)], *words] if host_arguments else words

    yield from device.launch(thread, function, listed, copies, arguments, thread.task.icvs.thread_limit)
    for value in values:
        memory.free(value)
    return 0


@serve("__tgt_target_data_begin_mapper __tgt_target_data_begin_nowait_mapper", _LISTS)
def begin(device: Device, thread: Thread, ident: int, number: int, count: int, *lists: int) -> Routine:
    if device.is_chosen(thread, number):
        listed = yield from _read_items(thread, count, *lists)
        device.environment.enter(
            thread, device.construct_at(thread.return_address, "target data", "target enter data"), listed
        )
        bases, begins, _, kinds = (thread.memory.array(each, "u8", count) for each in lists[:4])
        for index, flags in enumerate(kinds.tolist()):
            if flags & items.RETURNED:
                base = int(bases[index])
                base = thread.memory.word(base) if flags & items.POINTER_AND_OBJECT else base
                bases[index] = device.device_address(base, int(begins[index])) or base
        yield from device.record_moves(thread)
    return None


@serve("__tgt_target_data_end_mapper __tgt_target_data_end_nowait_mapper", _LISTS)
def end(device: Device, thread: Thread, ident: int, number: int, count: int, *lists: int) -> Routine:
    if device.is_chosen(thread, number):
        listed = yield from _read_items(thread, count, *lists)
        device.environment.exit(
            thread, device.construct_at(thread.return_address, "target data", "target exit data"), listed
        )
        yield from device.record_moves(thread)
    return None


@serve("__tgt_target_data_update_mapper __tgt_target_data_update_nowait_mapper", _LISTS)
def update(device: Device, thread: Thread, ident: int, number: int, count: int, *lists: int) -> Routine:
    if device.is_chosen(thread, number):
        listed = yield from _read_items(thread, count, *lists)
        device.environment.update(thread, device.construct_at(thread.return_address, "target update"), listed)
        yield from device.record_moves(thread)
    return None


@serve("__tgt_push_mapper_component", "ppplpp")
def push_component(device: Device, thread: Thread, handle: int, *fields: int) -> None:
    thread.process.part(_Components)[thread.id].append(Item(*fields))


@serve("__tgt_mapper_num_components")
def count_components(device: Device, thread: Thread) -> int:
    return min(len(thread.process.part(_Components)[thread.id]), 0x7FFF)  # it is added to 16 bits


def _read_items(thread: Thread, count: int, *lists: int) -> Generator[Call, int, list[Item]]:
    process, caller, listed = thread.process, thread.return_address, list[Item]()
    columns = (
        process.read_words(each, count, code) if each else [0] * count
        for each, code in zip(lists, "QQqQQQ", strict=True)
    )
    for *fields, mapper in zip(*columns, strict=True):
        item = Item(*fields)
        if item.flags & items.NON_CONTIGUOUS:
            listed += _rows(thread, item)
        elif mapper and item.size and not item.flags & (items.ATTACH | items.PRIVATE):
            pushed = process.part(_Components)[thread.id] = []
            yield Call(mapper, (thread.id_address, item.base, item.begin, item.size, item.flags, item.name))
            inherited = item.flags & (items.ALWAYS | items.DELETE | items.HOLD) | items.OF_MAPPER
            # The mapper may leave members out, so the item itself takes only what they map.
            listed += _parts(
                thread, item._replace(flags=item.flags & ~(items.TO | items.FROM) | items.IF_PRESENT)
            )
            for each in pushed:
                listed += _parts(thread, each._replace(flags=each.flags & ~items.PARAMETER | inherited))
        else:
            listed += _parts(thread, item)
    thread.return_address = caller
    return listed


def _parts(thread: Thread, item: Item) -> Iterator[Item]:
    """Some items stand for a pointer and what it points to."""
    if not item.flags & items.POINTER_AND_OBJECT:
        yield item
        return
    if not item.flags & items.LITERAL:  # else it is a lambda's capture, which has an item of its own
        if not item.flags & items.MEMBER_OF:
            yield Item(item.base, item.base, 8, items.IMPLICIT, item.name)
        yield item._replace(base=thread.memory.word(item.base), flags=item.flags & ~items.MEMBER_OF)
    yield Item(item.base, item.begin, 8, items.ATTACH | items.ALWAYS, item.name)


def _rows(thread: Thread, item: Item) -> Iterator[Item]:
    """Of a strided section. `begin` points at an offset, count and stride for each dimension and the element.

    `size` should say how many those are, but where a length is no constant Clang puts the bytes there.
    """
    subscripts = _SUBSCRIPTS.search(name_of(item, thread.memory))
    steps = [
        (each[1:-1].split(":")[2:] or [""])[0].strip()
        for each in re.findall(INDEX, subscripts[0] if subscripts else "")
    ]
    words = thread.process.read_words(item.begin, 3 * (len(steps) + 1 if steps else item.size))
    *outer, (offset, last_count, element) = zip(words[::3], words[1::3], words[2::3], strict=True)
    while outer and (offset, last_count) != (0, 1):  # a subscript led through a pointer, and has no dimension
        offset, last_count, element = outer.pop()
    places = []
    for number, (offset, count, stride) in enumerate(outer, -len(outer)):
        step = steps[number] if -number <= len(steps) else ""
        unit = element if number == -1 else stride // int(step) if step.isdecimal() else stride
        places.append(range(offset * unit, offset * unit + count * stride, stride or 1))
    size = last_count * element
    if places and places[-1].step == size:
        size *= len(places[-1])
        places[-1] = places[-1][:1]
    for offsets in product(*places):
        yield item._replace(begin=item.base + sum(offsets), size=size)
