"""Stand-ins for the later vector instructions that load, store, shift and count."""

from inspector.machine.s390x.decoding import Fields
from inspector.machine.s390x.later.sequence import Expander, Sequence

# By the logarithm of an element's bytes.
_LETTER = {1: "h", 2: "f", 3: "g"}
_LOAD, _STORE = {1: "llh", 2: "ly", 3: "lg"}, {1: "sthy", 2: "sty", 3: "stg"}
_LOAD_REVERSED, _STORE_REVERSED = {1: "lrvh", 2: "lrv", 3: "lrvg"}, {1: "strvh", 2: "strv", 3: "strvg"}
_ELEMENT_SIZES = {1: 1, 3: 2, 2: 3}  # by the lowest bits of the opcode
_QUADWORD, _LEFTMOST_WORD = 4, 6  # in place of a size
_STORES = 8  # a bit of the opcodes that begin with E6
_VLLEZ, _VLLEBRZ, _VLER, _VSTER, _VSLD = 0xE704, 0xE604, 0xE607, 0xE60F, 0xE786
_VLRL, _VSTRL = 0xE635, 0xE63D


def _move_element(code: Sequence, fields: Fields, size: int, element: int, offset: int, swaps: bool) -> None:
    vector, address, scratch = f"%v{fields.vector(2)}", fields.address(offset), code.scratch
    if fields.opcode & _STORES:
        code.emit(f"vlgv{_LETTER[size]} {scratch}, {vector}, {element}")
        code.emit(f"{(_STORE_REVERSED if swaps else _STORE)[size]} {scratch}, {address}")
    else:
        code.emit(f"{(_LOAD_REVERSED if swaps else _LOAD)[size]} {scratch}, {address}")
        code.emit(f"vlvg{_LETTER[size]} {vector}, {scratch}, {element}")


def _reversed(code: Sequence, fields: Fields) -> None:
    """The order of the elements, or of each one's bytes."""
    swaps = fields.opcode not in (_VLER, _VSTER)
    size = 3 if swaps and fields[8] == _QUADWORD else fields[8]
    count = 16 >> size
    for element in range(count) if size in _LETTER else ():
        place = element if swaps and fields[8] != _QUADWORD else count - 1 - element
        _move_element(code, fields, size, element, place << size, swaps)


def _one_reversed(code: Sequence, fields: Fields) -> None:
    size = _ELEMENT_SIZES[fields.opcode & 3]
    if fields[8] < 16 >> size:
        _move_element(code, fields, size, fields[8], 0, True)


def _reversed_and_replicated(code: Sequence, fields: Fields) -> None:
    if (size := fields[8]) in _LETTER:
        _move_element(code, fields, size, 0, 0, True)
        code.emit(f"vrep %v{fields.vector(2)}, %v{fields.vector(2)}, 0, {size}")


def _load_and_zero(code: Sequence, fields: Fields) -> None:
    swaps, vector = fields.opcode == _VLLEBRZ, f"%v{fields.vector(2)}"
    if fields[8] == _LEFTMOST_WORD:
        size, element = 2, 0
    elif swaps and fields[8] in _LETTER:
        size, element = fields[8], (8 >> fields[8]) - 1
    else:
        return
    code.emit(f"{(_LOAD_REVERSED if swaps else _LOAD)[size]} {code.scratch}, {fields.address()}")
    code.emit(f"vzero {vector}", f"vlvg{_LETTER[size]} {vector}, {code.scratch}, {element}")


def _rightmost_with_length(code: Sequence, fields: Fields) -> None:
    vector, shifted = f"%v{fields.vector(8)}", f"%v{code.vector()}"
    last, bits = code.general(), code.scratch
    if fields.opcode in (_VLRL, _VSTRL):
        code.emit(f"lghi {last}, {fields[3]}")
    else:
        code.keep_condition()
        code.emit(f"llgfr {last}, %r{fields[3]}", f"clgfi {last}, 15", f"locghih {last}, 15")
    code.emit(
        f"lgr {bits}, {last}", f"mghi {bits}, -8", f"la {bits}, 120({bits})", f"vlvgb {shifted}, {bits}, 7"
    )
    if fields.opcode & _STORES:
        code.emit(f"vslb {shifted}, {vector}, {shifted}", f"vstl {shifted}, {last}, {fields.based(4)}")
    else:
        code.emit(f"vll {vector}, {last}, {fields.based(4)}", f"vsrlb {vector}, {vector}, {shifted}")


def _shift_double(code: Sequence, fields: Fields) -> None:
    """The result is two of three neighbouring doublewords, after a shift to the left."""
    bits, left, right = fields[7] & 7, fields.vector(3), fields.vector(4)
    if fields.opcode == _VSLD:
        sources, shift = ((left, 0), (left, 1), (right, 0)), bits
    else:
        sources, shift = ((left, 1), (right, 0), (right, 1)), 64 - bits
    parts = [code.general() for _ in sources]
    code.emit(
        *(f"vlgvg {part}, %v{vector}, {half}" for part, (vector, half) in zip(parts, sources, strict=True))
    )
    for part, following in (parts[:2], parts[1:]) if shift else ():
        code.emit(
            f"sllg {part}, {part}, {shift % 64}",
            f"risbgn {part}, {following}, {64 - shift}, 63, {shift % 64}",
        )
    code.emit(f"vlvgp %v{fields.vector(2)}, {parts[0]}, {parts[1]}")


def _population_count(code: Sequence, fields: Fields) -> None:
    if (size := fields[8]) in _LETTER:
        counts, shifted = f"%v{fields.vector(2)}", f"%v{code.vector()}"
        code.emit(f"vpopct {counts}, %v{fields.vector(3)}, 0")
        for step in range(size):
            code.emit(f"vesl {shifted}, {counts}, {8 << step}, {size}", f"vab {counts}, {counts}, {shifted}")
        code.emit(f"vesrl {counts}, {counts}, {(8 << size) - 8}, {size}")


EXPANDERS: dict[int, Expander] = {
    **dict.fromkeys((0xE606, 0xE60E, _VLER, _VSTER), _reversed),  # and VLBR, VSTBR
    **dict.fromkeys((0xE601, 0xE602, 0xE603, 0xE609, 0xE60A, 0xE60B), _one_reversed),  # VLEBR, VSTEBR
    **dict.fromkeys((_VLLEZ, _VLLEBRZ), _load_and_zero),
    **dict.fromkeys((_VLRL, _VSTRL, 0xE637, 0xE63F), _rightmost_with_length),  # and VLRLR, VSTRLR
    **dict.fromkeys((_VSLD, 0xE787), _shift_double),
    0xE605: _reversed_and_replicated,
    0xE750: _population_count,
}
