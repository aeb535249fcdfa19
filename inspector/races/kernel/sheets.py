"""Sheets: bitmaps of what was read of a page that has not been written, and so holds nothing to race with.

Data that many threads read at random would otherwise give nearly every cell a history of its own.

A sheet serves one probe during one span: a fiber's epochs that look alike to all other fibers. A span is a
single epoch, or the chunks or iterations between two releases, or the lanes of a loop. The fiber itself can
tell the latest such piece from the earlier ones, so a sheet has a bitmap for either. A bit stands for
1 << grain bytes.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import (
    CAPACITY,
    EXTENT,
    PAGE_BITS,
    PAGE_SIZE,
    AccessRow,
    FiberRow,
    PageRow,
    SheetRow,
    SiteRow,
    Tables,
    ThreadRow,
)
from inspector.races.kernel.fibers import ANY_DISTANCE
from inspector.races.kernel.growth import make_room
from inspector.races.kernel.pages import note_stack_touched

# Past these, cells are the better way. They hold the same reads, so no limit here loses one.
_MOST_OF_A_PAGE = 1024
_MOST_OF_A_READER = 4  # a thread's probe, on one page: its spans are short, as between locks or in tasks
_MOST_OF_SIMD = 32
_WORDS_OF_A_PAGE = 1 << 14  # on average
_SPARE_WORDS = 1 << 20

# The fields of a key of `known_sheets`, from its low end: a flag, the grain, the page, the site's serial.
_ALL_IN_USE = 1  # the sheet's bounds take in its whole bitmap
_GRAIN_AT, _PAGE_AT, _SERIAL_AT = 1, 3, 35
SERIALS_IN_A_KEY = 1 << 63 - _SERIAL_AT


@compiled(inline="always")
def grain_of(bits: int) -> int:
    """For addresses and sizes that have only these bits."""
    return 0 if bits & 3 else 2 if bits & 4 else 3


@compiled(inline="always")
def bitmap_words(grain: int) -> int:
    return PAGE_SIZE >> grain + 6


@compiled(inline="always")
def _key(site: SiteRow, address: int, grain: int) -> int:
    return int(
        site.serial << _SERIAL_AT | (address >> PAGE_BITS) << _PAGE_AT | grain << _GRAIN_AT | _ALL_IN_USE
    )


@compiled(inline="always")
def _shortcut(site: SiteRow, address: int, grain: int) -> int:
    return int((site.row << 2 | grain) * 389 + (address >> PAGE_BITS) & CAPACITY.known_sheets - 1)


@compiled(inline="always")
def mark(arena: Tables, site: SiteRow, address: int, size: int, grain: int) -> bool:
    """Records a read within one page, if its sheet is open."""
    known = arena.known_sheets[_shortcut(site, address, grain)]
    if known.key | _ALL_IN_USE != _key(site, address, grain):
        return False
    sheet, bitmaps = arena.sheets[known.sheet], arena.bitmaps
    first = (address & PAGE_SIZE - 1) >> grain
    last = first + (size >> grain) - 1
    low, high = sheet.latest + (first >> 6), sheet.latest + (last >> 6)
    sheet.low, sheet.high = min(sheet.low, low), max(sheet.high, high)
    head, tail = -1 << (first & 63), ~(-2 << (last & 63))
    if low == high:
        bitmaps[low] |= head & tail
    else:
        bitmaps[low] |= head
        bitmaps[high] |= tail
        for word in range(low + 1, high):
            bitmaps[word] = -1
    return True


@compiled(inline="never")
def mark_each(arena: Tables, site: SiteRow, index: int, end: int, grain: int) -> int:
    """For listed reads of one grain each. Stops at one whose sheet is not open, and gives its index."""
    key, shortcut, bitmaps = _key(site, 0, grain), _shortcut(site, 0, grain), arena.bitmaps
    while index < end:
        address = arena.probe_words[index]
        number, bit = address >> PAGE_BITS, (address & PAGE_SIZE - 1) >> grain
        known = arena.known_sheets[shortcut + number & CAPACITY.known_sheets - 1]
        if known.key != key | number << _PAGE_AT:
            if known.key | _ALL_IN_USE != key | number << _PAGE_AT:
                break
            sheet = arena.sheets[known.sheet]
            sheet.low, sheet.high = sheet.latest, sheet.latest + bitmap_words(grain) - 1
            known.key |= _ALL_IN_USE
        bitmaps[known.bitmap + (bit >> 6)] |= 1 << (bit & 63)
        index += 1
    return index


@compiled(inline="always")
def mark_following(arena: Tables, site: SiteRow, address: int, end: int, stride: int, grain: int) -> int:
    """After a read of one grain, for those that follow in its page if its sheet is open. Gives the next."""
    known = arena.known_sheets[_shortcut(site, address, grain)]
    if known.key | _ALL_IN_USE != _key(site, address, grain):
        return address + stride
    sheet, bitmap = arena.sheets[known.sheet], int(known.bitmap)
    word = bitmap
    while address < end:
        bit = (address & PAGE_SIZE - 1) >> grain
        word, address = bitmap + (bit >> 6), address + stride
        arena.bitmaps[word] |= 1 << (bit & 63)
    sheet.high = max(sheet.high, word)
    return address


@compiled(inline="always")
def _new_bitmap(arena: Tables, grain: int) -> int:
    state = arena.state[0]
    start = state.bitmap_words + 8  # 0 stands for none
    state.bitmap_words += bitmap_words(grain)
    make_room(arena, EXTENT.bitmaps, start + bitmap_words(grain))
    for word in range(start, start + bitmap_words(grain)):
        arena.bitmaps[word] = 0
    return int(start)


@compiled(inline="always")
def _begin_piece(arena: Tables, index: int, site: SiteRow, piece: int) -> None:
    sheet = arena.sheets[index]
    sheet.piece, sheet.low, sheet.high = piece, sheet.latest + bitmap_words(sheet.grain), 0
    arena.sheet_accesses[2 * index + 1] = arena.accesses[site.access]


@compiled(inline="always")
def _end_piece(arena: Tables, index: int) -> None:
    sheet, bitmaps = arena.sheets[index], arena.bitmaps
    if not sheet.earlier:
        sheet.earlier = _new_bitmap(arena, sheet.grain)
        arena.sheet_accesses[2 * index] = arena.sheet_accesses[2 * index + 1]
    distance = sheet.earlier - sheet.latest
    for word in range(sheet.low, sheet.high + 1):
        bitmaps[word + distance] |= bitmaps[word]
        bitmaps[word] = 0


@compiled(inline="always")
def _first_of_span(fiber: FiberRow) -> int:
    """An epoch."""
    if fiber.chunk_role and not fiber.simd_epoch:
        return int(max(fiber.first_epoch, fiber.released_epoch + 1))
    return int(fiber.simd_epoch or fiber.loop_epoch or fiber.epoch)


@compiled(inline="always")
def _first_of_piece(fiber: FiberRow) -> int:
    """The first epoch of the present lane, chunk or iteration."""
    if fiber.simd_epoch:
        return int(fiber.simd_lane_epoch)
    if fiber.chunk_role:
        return int(fiber.chunk_epoch)
    return int(fiber.iteration_epoch if fiber.loop_epoch else fiber.epoch)


@compiled(inline="always")
def _needs_cells(thread: ThreadRow, fiber: FiberRow, page: PageRow, address: int) -> bool:
    """Spans under a lock are short, a safelen parts lanes, and thread-local data tells threads apart."""
    start, needs = address & -PAGE_SIZE, bool(fiber.held or thread.time < 0)  # or a sample
    if fiber.simd_epoch:
        needs |= bool(page.cells or fiber.safelen < ANY_DISTANCE or fiber.released_epoch >= fiber.simd_epoch)
    for block in range(thread.blocks):
        needs |= thread.block_low[block] < start + PAGE_SIZE and start < thread.block_high[block]
    return needs


@compiled(inline="always")
def _has_reader(sheet: SheetRow, read: AccessRow, grain: int) -> bool:
    code = sheet.place ^ read.place | sheet.stack ^ read.stack | sheet.role ^ read.role | sheet.grain ^ grain
    return not (code | sheet.thread ^ read.thread)


@compiled(inline="always")
def _serves(sheet: SheetRow, read: AccessRow, grain: int, span: int) -> bool:
    return _has_reader(sheet, read, grain) and not (sheet.slot ^ read.slot | sheet.span ^ span)


@compiled(inline="always")
def _add_sheet(arena: Tables, place: int, last: int, grain: int) -> int:
    """After the page's `last` one, if it has any."""
    state = arena.state[0]
    state.sheets += 1
    make_room(arena, EXTENT.sheets, state.sheets + 1)
    make_room(arena, EXTENT.sheet_accesses, 2 * state.sheets + 2)
    if last:
        arena.sheets[last].following = state.sheets
    else:
        arena.page_index[place].sheet = state.sheets
        state.sheet_pages += 1
    sheet = arena.sheets[state.sheets]
    sheet.page, sheet.grain, sheet.following = place, grain, 0
    sheet.latest, sheet.earlier = _new_bitmap(arena, grain), 0
    return int(state.sheets)


@compiled(inline="never")
def open_sheet(arena: Tables, place: int, site: SiteRow, address: int, grain: int) -> bool:
    """Gets `mark` ready for the running fiber, unless the page should have cells."""
    state, page = arena.state[0], arena.page_index[place]
    thread = arena.threads[state.running]
    fiber = arena.fibers[thread.fiber]
    if _needs_cells(thread, fiber, page, address):
        return False
    span, piece = _first_of_span(fiber), _first_of_piece(fiber)
    read = arena.accesses[site.access]
    known = arena.known_sheets[_shortcut(site, address, grain)]
    last = count = own = 0
    index = int(known.sheet)  # most likely it served the piece before
    sheet = arena.sheets[index]
    if index > state.sheets or sheet.page != place or not _serves(sheet, read, grain, span):
        index = page.sheet
        sheet = arena.sheets[index]
    while index and not _serves(sheet, read, grain, span):
        own += _has_reader(sheet, read, grain)
        index, last, count = sheet.following, index, count + 1
        sheet = arena.sheets[index]
    if not index:
        room = min(_SPARE_WORDS + _WORDS_OF_A_PAGE * state.sheet_pages, CAPACITY.bitmaps // 4)
        most_own = _MOST_OF_SIMD if fiber.simd_epoch else _MOST_OF_A_READER
        if own >= most_own or count >= _MOST_OF_A_PAGE or state.bitmap_words > room:
            return False
        index = _add_sheet(arena, place, last, grain)
        sheet = arena.sheets[index]
        sheet.place, sheet.stack, sheet.role = read.place, read.stack, read.role
        sheet.thread, sheet.slot, sheet.span = read.thread, read.slot, span
        _begin_piece(arena, index, site, piece)
        note_stack_touched(arena, page, address & -PAGE_SIZE)
    elif sheet.piece != piece:
        _end_piece(arena, index)
        _begin_piece(arena, index, site, piece)
    sheet.shortcut = _shortcut(site, address, grain)
    known.key, known.sheet, known.bitmap = _key(site, address, grain) - _ALL_IN_USE, index, sheet.latest
    return True
