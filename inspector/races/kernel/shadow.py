"""Shadow memory: a cell for each aligned eight bytes of the guest, which holds their history."""

from inspector.races.arena import CAPACITY, CELLS_PER_PAGE, PAGE_BITS, PAGES, Arena
from inspector.races.kernel.calls import stack_of
from inspector.races.kernel.collector import collect_if_due
from inspector.races.kernel.histories import after_access, is_quiet, without_bytes
from inspector.races.kernel.jit import Row, inlined, jit, mix, prefetch
from inspector.races.kernel.strands import role_of

_PAGE_SIZE = 1 << PAGE_BITS
_ABSENT = -1
_BLOCK = 16  # cells that are compared at once
_SHORT = 32  # bytes that are quicker to go through cell by cell
_WORTH_REMEMBERING = 256  # bytes in a range


@inlined
def _first_place(address: int) -> int:
    """Neighbouring pages get neighbouring rows."""
    return (address >> PAGE_BITS) + (address >> PAGE_BITS + 21) * 40_503


@inlined
def _page_row(arena: Arena, address: int) -> Row:
    """The page's row, or the empty one that it would take."""
    number, place = (address >> PAGE_BITS) + 1, _first_place(address)
    while True:
        row = arena.page_index[place & (CAPACITY.page_index - 1)]
        if row.number == number or not row.number:
            return row
        place += 700_001


@jit
def _add_page(arena: Arena, row: Row, address: int) -> None:
    state = arena.state[0]
    row.number, row.page = (address >> PAGE_BITS) + 1, state.pages
    state.pages += 1
    start = address & -_PAGE_SIZE
    for index in range(state.threads):
        if arena.threads[index].stack_low < start + _PAGE_SIZE and start < arena.threads[index].stack_high:
            row.stack_of = index + 1


@inlined
def _cell_of(arena: Arena, address: int, create: bool) -> int:
    row = _page_row(arena, address)
    if not row.number:
        if not create or arena.state[0].pages == PAGES:
            return _ABSENT
        _add_page(arena, row, address)
    if row.stack_of and create:
        owner = arena.threads[row.stack_of - 1]
        owner.stack_touched = min(owner.stack_touched, max(address, owner.stack_low))
    return int(row.page * CELLS_PER_PAGE + ((address & (_PAGE_SIZE - 1)) >> 3))


@inlined
def _mask(start: int, end: int) -> int:
    """The bytes from `start` up to `end`, which lie in one cell."""
    return ((1 << (end - start)) - 1) << (start & 7)


@jit
def _new_access(arena: Arena, thread: Row, strand: Row, place: int, kind: int) -> int:
    state = arena.state[0]
    access = arena.accesses[state.accesses]
    access.slot, access.epoch, access.kind, access.role = strand.slot, strand.epoch, kind, role_of(strand)
    access.place, access.stack, access.moved = place, stack_of(arena, thread), 0
    access.thread, access.time, access.task = state.running, thread.time, strand.task
    access.reducing_team = strand.reducing_team if strand.combining else 0
    innermost = strand.mutexes[strand.held - 1] if strand.held else 0
    access.mutex, access.mutex_kind = innermost >> 8, innermost & 255
    state.accesses += 1
    return int(state.accesses - 1)


@jit
def _change_cell(
    arena: Arena, thread: Row, strand: Row, place: int, kind: int, cell: int, mask: int, cell_address: int
) -> None:
    collect_if_due(arena)
    context = stack_of(arena, thread) << 2 | kind
    known = arena.known_accesses[mix(place + context + (strand.slot << 24)) & (CAPACITY.known_accesses - 1)]
    if known.place != place or known.segment != strand.segment or known.context != context:
        known.place, known.segment, known.context = place, strand.segment, context
        known.access = _new_access(arena, thread, strand, place, kind)
    arena.cells[cell] = after_access(arena, int(arena.cells[cell]), known.access, mask, cell_address)


@inlined
def _touch_cell(
    arena: Arena, thread: Row, strand: Row, place: int, kind: int, cell: int, start: int, end: int
) -> None:
    mask = _mask(start, end)
    if not is_quiet(arena, int(arena.cells[cell]), strand.segment, kind, mask):
        _change_cell(arena, thread, strand, place, kind, cell, mask, start & -8)


@inlined
def _end_of_run(arena: Arena, cell: int, end: int) -> int:
    """Of the cells that hold the same history as this one."""
    cells, history = arena.cells, arena.cells[cell]
    cell += 1
    while cell + _BLOCK <= end and cells[cell] == history:
        differing = False
        for offset in range(_BLOCK):
            differing |= cells[cell + offset] != history
        if differing:
            break
        cell += _BLOCK
    while cell < end and cells[cell] == history:
        cell += 1
    return cell


@jit
def touch_bytes(
    arena: Arena, thread: Row, strand: Row, place: int, kind: int, start: int, end: int, create: bool
) -> None:
    while start < end:
        stop = min(end, (start | (_PAGE_SIZE - 1)) + 1)
        cell = _cell_of(arena, start, create)
        if cell != _ABSENT and start & 7:
            aligned = min(stop, (start | 7) + 1)
            _touch_cell(arena, thread, strand, place, kind, cell, start, aligned)
            start, cell = aligned, cell + 1
        while cell != _ABSENT and start + 8 <= stop:
            history, following = (
                int(arena.cells[cell]),
                _end_of_run(arena, cell, cell + ((stop - start) >> 3)),
            )
            if not is_quiet(arena, history, strand.segment, kind, 255):
                _change_cell(arena, thread, strand, place, kind, cell, 255, start)
                result = arena.cells[cell]
                for index in range(cell + 1, following):
                    arena.cells[index] = result
            start, cell = start + 8 * (following - cell), following
        if cell != _ABSENT and start < stop:
            _touch_cell(arena, thread, strand, place, kind, cell, start, stop)
        start = stop


@inlined
def touch(arena: Arena, thread: Row, strand: Row, place: int, kind: int, address: int, size: int) -> None:
    end = address + size
    if size > _SHORT or (address ^ (end - 1)) >> PAGE_BITS:
        touch_bytes(arena, thread, strand, place, kind, address, end, True)
        return
    cell = _cell_of(arena, address, True)
    while cell != _ABSENT:
        aligned = (address | 7) + 1
        _touch_cell(arena, thread, strand, place, kind, cell, address, min(end, aligned))
        if end <= aligned:
            return
        address, cell = aligned, cell + 1


@inlined
def expect_touch(arena: Arena, address: int) -> None:
    row = arena.page_index[_first_place(address) & (CAPACITY.page_index - 1)]
    prefetch(arena.cells, row.page * CELLS_PER_PAGE + ((address & (_PAGE_SIZE - 1)) >> 3))


@jit
def touch_range(
    arena: Arena, thread: Row, strand: Row, place: int, kind: int, address: int, size: int, extent: Row
) -> None:
    count, stride = extent.head, extent.tail
    if count * size >= _WORTH_REMEMBERING:
        known = arena.known_ranges[mix(address + place + (strand.slot << 48)) & (CAPACITY.known_ranges - 1)]
        generation = arena.state[0].generation << 2 | kind
        is_same = known.address == address and known.count == count and known.stride == stride
        if (
            is_same
            and known.place == place
            and known.segment == strand.segment
            and known.generation == generation
        ):
            return
        known.place, known.segment, known.generation = place, strand.segment, generation
        known.address, known.count, known.stride = address, count, stride
    if stride < 0:
        address, stride = address + (count - 1) * stride, -stride
    if stride > size:
        for index in range(count):
            touch(arena, thread, strand, place, kind, address + index * stride, size)
    elif count > 0:
        touch_bytes(arena, thread, strand, place, kind, address, address + (count - 1) * stride + size, True)


@jit
def forget(arena: Arena, start: int, end: int) -> None:
    arena.state[0].generation += 1
    while start < end:
        stop = min(end, (start | (_PAGE_SIZE - 1)) + 1)
        cell = _cell_of(arena, start, False)
        while cell != _ABSENT and start < stop:
            count = 0 if start & 7 else (stop - start) >> 3
            if count:
                for index in range(cell, cell + count):
                    arena.cells[index] = 0
                start, cell = start + 8 * count, cell + count
            else:
                aligned = min(stop, (start | 7) + 1)
                arena.cells[cell] = without_bytes(arena, int(arena.cells[cell]), _mask(start, aligned))
                start, cell = aligned, cell + 1
        start = stop


@jit
def adopt_stack(arena: Arena, index: int, low: int, high: int) -> None:
    state, thread = arena.state[0], arena.threads[index]
    state.threads = max(state.threads, index + 1)
    thread.stack_low, thread.stack_high, thread.stack_touched = low, high, high
    forget(arena, low, high)
    for address in range(low & -_PAGE_SIZE, high, _PAGE_SIZE):
        row = _page_row(arena, address)
        if row.number:
            row.stack_of = index + 1


@jit
def forget_dead_frames(arena: Arena, thread: Row, stack_pointer: int) -> None:
    if thread.stack_touched < stack_pointer:
        forget(arena, thread.stack_touched & -8, stack_pointer)
        thread.stack_touched = stack_pointer
