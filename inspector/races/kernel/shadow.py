"""Shadow memory: a cell for each aligned eight bytes of the guest, which holds their history."""

from inspector.races.arena import CELLS_PER_PAGE, PAGE_BITS, PAGES, Arena
from inspector.races.kernel.calls import stack_of
from inspector.races.kernel.histories import after_access, without_bytes
from inspector.races.kernel.jit import Row, inlined, jit, mix
from inspector.races.kernel.strands import role_of
from inspector.races.records import ATOMIC

_PAGE_SIZE = 1 << PAGE_BITS
_ABSENT = -1
_BLOCK = 16  # cells that are compared and filled at once


@inlined
def _page_row(arena: Arena, address: int) -> Row:
    """The page's row, or the empty one that it would take. Neighbours get neighbouring rows."""
    number = (address >> PAGE_BITS) + 1
    place = number + (number >> 21) * 40_503
    while True:
        row = arena.page_index[place & (len(arena.page_index) - 1)]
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
    access.mutex, access.mutex_kind = strand.mutex, strand.mutex_kind
    state.accesses += 1
    return int(state.accesses - 1)


@inlined
def access_for(arena: Arena, thread: Row, strand: Row, place: int, kind: int) -> int:
    if strand.combining:
        kind |= ATOMIC
    context = stack_of(arena, thread) << 2 | kind
    known = arena.known_accesses[
        mix(place + (strand.segment << 20) + context) & (len(arena.known_accesses) - 1)
    ]
    if known.place != place or known.segment != strand.segment or known.context != context:
        known.place, known.segment, known.context = place, strand.segment, context
        known.access = _new_access(arena, thread, strand, place, kind)
    return int(known.access)


@inlined
def _touch_cell(arena: Arena, cell: int, access: int, start: int, end: int) -> None:
    history = int(arena.cells[cell])
    result = after_access(arena, history, access, _mask(start, end), start & -8)
    if result != history:
        arena.cells[cell] = result


@jit
def _touch_cells(arena: Arena, cell: int, count: int, access: int, address: int) -> None:
    cells = arena.cells
    cell = max(cell, 0)
    end, origin = cell + count, address - 8 * cell
    while cell < end:
        history = cells[cell]
        result = after_access(arena, int(history), access, 255, origin + 8 * cell)
        while cell + _BLOCK <= end:
            differences = history ^ history
            for offset in range(_BLOCK):
                differences |= cells[cell + offset] ^ history
            if differences:
                break
            if result != history:
                for offset in range(_BLOCK):
                    cells[cell + offset] = result
            cell += _BLOCK
        while cell < end and cells[cell] == history:
            cells[cell] = result
            cell += 1


@jit
def touch_bytes(arena: Arena, access: int, start: int, end: int, create: bool) -> None:
    while start < end:
        stop = min(end, (start | (_PAGE_SIZE - 1)) + 1)
        cell = _cell_of(arena, start, create)
        if cell != _ABSENT:
            if start & 7:
                aligned = min(stop, (start | 7) + 1)
                _touch_cell(arena, cell, access, start, aligned)
                start, cell = aligned, cell + 1
            count = (stop - start) >> 3
            _touch_cells(arena, cell, count, access, start)
            if start + 8 * count < stop:
                _touch_cell(arena, cell + count, access, start + 8 * count, stop)
        start = stop


@inlined
def touch(arena: Arena, access: int, address: int, size: int) -> None:
    if (address & 7) + size > 8:
        touch_bytes(arena, access, address, address + size, True)
        return
    cell = _cell_of(arena, address, True)
    if cell != _ABSENT:
        _touch_cell(arena, cell, access, address, address + size)


@jit
def touch_range(arena: Arena, access: int, address: int, size: int, count: int, stride: int) -> None:
    known = arena.known_ranges[mix(address + (access << 40)) & (len(arena.known_ranges) - 1)]
    generation = arena.state[0].generation
    same_shape = known.address == address and known.count == count and known.stride == stride
    if count <= 0 or (same_shape and known.access == access and known.generation == generation):
        return
    known.access, known.generation = access, generation
    known.address, known.count, known.stride = address, count, stride
    if stride < 0:
        address, stride = address + (count - 1) * stride, -stride
    if stride <= size:
        touch_bytes(arena, access, address, address + (count - 1) * stride + size, True)
    else:
        for index in range(count):
            touch(arena, access, address + index * stride, size)


@jit
def forget(arena: Arena, start: int, end: int) -> None:
    arena.state[0].generation += 1
    while start < end:
        stop = min(end, (start | (_PAGE_SIZE - 1)) + 1)
        cell = _cell_of(arena, start, False)
        while cell != _ABSENT and start < stop:
            count = 0 if start & 7 else (stop - start) >> 3
            if count:
                for index in range(max(cell, 0), cell + count):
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
