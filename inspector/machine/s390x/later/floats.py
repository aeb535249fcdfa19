"""Stand-ins for the later vector instructions on floats: the scalar ones, an element at a time.

So rounding modes and exception flags work as they do for those.
"""

from collections.abc import Iterator

from inspector.machine.s390x.decoding import Fields
from inspector.machine.s390x.later.sequence import Expander, Sequence

SHORT, LONG, EXTENDED = 2, 3, 4  # Unicorn has the vector instructions for LONG alone
_SINGLE, _SIGNALS, _NO_INEXACT = 8, 4, 4  # bits of the mask that most have at digit 7
_ARITHMETIC = {0xE7E3: "a", 0xE7E2: "s", 0xE7E7: "m", 0xE7E5: "d"}
# Whether each subtracts its third operand, and whether it negates the result.
FUSED = {0xE78F: (False, False), 0xE78E: (True, False), 0xE79F: (False, True), 0xE79E: (True, True)}
_COMPARISONS = {0xE7E8: "e", 0xE7EB: "h", 0xE7EA: "he"}
_FROM_INTEGER, _TO_INTEGER = {0xE7C3: "cefbra", 0xE7C1: "celfbr"}, {0xE7C2: "cfebra", 0xE7C0: "clfebr"}
_VFMAX, _WFK = 0xE7EF, 0xE7CA
_IEEE, _JAVA, _C_MACRO, _CXX, _FMAX, _BY_MAGNITUDE = 0, 1, 2, 3, 4, 8  # how to take a maximum
_SIGNALLING_NANS = 3  # as classes of data


class _Lanes:
    """Moves elements of one format between vector and floating-point registers."""

    def __init__(self, code: Sequence, form: int, is_single: bool) -> None:
        self._code, self._form = code, form
        self.letter = "edx"[form - SHORT]
        self.count = 1 if is_single else 16 >> form

    def register(self) -> int:
        return self._code.float_pair() if self._form == EXTENDED else self._code.vector(self._form - 1)

    def _places(self, register: int, lane: int) -> list[tuple[int, int]]:
        return [(register, 0), (register + 2, 1)] if self._form == EXTENDED else [(register, lane)]

    def _move(self, target: int, target_lane: int, source: int, source_lane: int) -> None:
        size, scratch = "f" if self._form == SHORT else "g", self._code.scratch
        self._code.emit(
            f"vlgv{size} {scratch}, %v{source}, {source_lane}",
            f"vlvg{size} %v{target}, {scratch}, {target_lane}",
        )

    def load(self, register: int, vector: int, lane: int) -> None:
        for part, place in self._places(register, lane):
            self._move(part, 0, vector, place)

    def store(self, register: int, vector: int, lane: int) -> None:
        for part, place in self._places(register, lane):
            self._move(vector, place, part, 0)

    def store_scratch(self, vector: int, lane: int) -> None:
        for _, place in self._places(0, lane):
            self._code.emit(f"vlvg %v{vector}, {self._code.scratch}, {place}, {min(self._form, LONG)}")

    def each(self, sources: dict[int, int]) -> Iterator[int]:
        """Loads each lane of `sources`, which gives the vector for each register."""
        for lane in range(self.count):
            for register, vector in sources.items():
                self.load(register, vector, lane)
            yield lane


def _lanes(code: Sequence, fields: Fields, *forms: int, digit: int = 8) -> _Lanes | None:
    form, is_single = fields[digit], bool(fields[7] & _SINGLE)
    return _Lanes(code, form, is_single) if form in forms and (is_single or form != EXTENDED) else None


def _arithmetic(code: Sequence, fields: Fields) -> None:
    if lanes := _lanes(code, fields, SHORT, EXTENDED):
        name, target, left, right = (
            _ARITHMETIC[fields.opcode],
            fields.vector(2),
            lanes.register(),
            lanes.register(),
        )
        if name in "as":
            code.keep_condition()
        name = "meebr" if name + lanes.letter == "me" else f"{name}{lanes.letter}br"
        for lane in lanes.each({left: fields.vector(3), right: fields.vector(4)}):
            code.emit(f"{name} %f{left}, %f{right}")
            lanes.store(left, target, lane)


def _in_place(code: Sequence, fields: Fields, lanes: _Lanes, instruction: str) -> None:
    value = lanes.register()
    for lane in lanes.each({value: fields.vector(3)}):
        code.emit(instruction.format(f"%f{value}"))
        lanes.store(value, fields.vector(2), lane)


def _square_root(code: Sequence, fields: Fields) -> None:
    if lanes := _lanes(code, fields, SHORT):
        _in_place(code, fields, lanes, "sqebr {0}, {0}")


def _round_to_integer(code: Sequence, fields: Fields) -> None:
    if lanes := _lanes(code, fields, SHORT, EXTENDED):
        _in_place(
            code, fields, lanes, f"fi{lanes.letter}bra {{0}}, {fields[6]}, {{0}}, {fields[7] & _NO_INEXACT}"
        )


def _change_sign(code: Sequence, fields: Fields) -> None:
    if fields[6] <= 2 and (lanes := _lanes(code, fields, SHORT, EXTENDED)):
        _in_place(code, fields, lanes, f"l{'cnp'[fields[6]]}dfr {{0}}, {{0}}")


def _fused(code: Sequence, fields: Fields) -> None:
    subtracts, negates = FUSED[fields.opcode]
    target, *sources = map(fields.vector, (2, 3, 4, 8))
    name = "ms" if subtracts else "ma"
    if negates and fields[5] == LONG:
        code.emit(f"vf{name} %v{target}, {', '.join(f'%v{each}' for each in sources)}, {fields[7]}, {LONG}")
        code.emit(f"vfpso %v{target}, %v{target}, {LONG}, {fields[7]}, 0")
    elif lanes := _lanes(code, fields, SHORT, digit=5):
        left, right, total = registers = [lanes.register() for _ in sources]
        for lane in lanes.each(dict(zip(registers, sources, strict=True))):
            code.emit(f"{name}ebr %f{total}, %f{left}, %f{right}", *[f"lcdfr %f{total}, %f{total}"] * negates)
            lanes.store(total, target, lane)


def _compare_scalars(code: Sequence, fields: Fields) -> None:
    if fields[8] in (SHORT, EXTENDED):
        lanes = _Lanes(code, fields[8], True)
        left, right = lanes.register(), lanes.register()
        lanes.load(left, fields.vector(2), 0)
        lanes.load(right, fields.vector(3), 0)
        code.emit(f"{'k' if fields.opcode == _WFK else 'c'}{lanes.letter}br %f{left}, %f{right}")


def _compare(code: Sequence, fields: Fields) -> None:
    signals = fields[7] & _SIGNALS
    if lanes := _lanes(code, fields, SHORT, EXTENDED, *[LONG] * bool(signals)):
        left, right = lanes.register(), lanes.register()
        test = f"{'k' if signals else 'c'}{lanes.letter}br %f{left}, %f{right}"
        sources = {left: fields.vector(3), right: fields.vector(4)}
        _mask(code, fields, lanes, sources, test, _COMPARISONS[fields.opcode], bool(fields[6] & 1))


def _test_class(code: Sequence, fields: Fields) -> None:
    if lanes := _lanes(code, fields, SHORT, EXTENDED):
        value, classes = lanes.register(), fields.code[2] << 4 | fields[6]
        _mask(
            code,
            fields,
            lanes,
            {value: fields.vector(3)},
            f"tc{lanes.letter}b %f{value}, {classes}",
            "l",
            True,
        )


def _mask(
    code: Sequence, fields: Fields, lanes: _Lanes, sources: dict[int, int], test: str, holds: str, tells: bool
) -> None:
    """Fills each lane with the outcome of its test. If it `tells`, the condition is all, some or none."""
    outcome, target = code.scratch, fields.vector(2)
    total = code.general() if tells and lanes.count > 1 else ""
    if not tells:
        code.keep_condition()
    for lane in lanes.each(sources):
        code.emit(test, f"lghi {outcome}, 0", f"locghi{holds} {outcome}, -1")
        lanes.store_scratch(target, lane)
        if total:
            code.emit(f"{'ar' if lane else 'lr'} {total}, {outcome}")
    if total:
        code.emit(
            f"lhi {outcome}, 1", f"chi {total}, 0", f"lochie {outcome}, 3", f"chi {total}, -{lanes.count}"
        )
        code.emit(f"lochie {outcome}, 0", f"sll {outcome}, 28", f"spm {outcome}")
    elif tells:
        code.emit(f"xilf {outcome}, 1", f"tmll {outcome}, 1")


def _extreme(code: Sequence, fields: Fields) -> None:
    """The result is in `left`."""
    rule, lanes = fields[6] & ~_BY_MAGNITUDE, _lanes(code, fields, SHORT, LONG, EXTENDED)
    if not lanes or rule > _FMAX:
        return
    left, right, scratch, letter = lanes.register(), lanes.register(), code.scratch, lanes.letter
    both, is_maximum = f"%f{left}, %f{right}", fields.opcode == _VFMAX
    greater, less = ("h", "l") if is_maximum else ("l", "h")
    code.keep_condition()
    for lane in lanes.each({left: fields.vector(3), right: fields.vector(4)}):
        keep, take, nan = (f"{code.tag}_{name}{lane}" for name in ("keep", "take", "nan"))
        if fields[6] & _BY_MAGNITUDE:
            code.emit(f"lpdfr %f{left}, %f{left}", f"lpdfr %f{right}, %f{right}")
        if rule in (_C_MACRO, _CXX):
            code.emit(f"k{letter}br {both}", f"j{greater} {keep}" if rule == _C_MACRO else f"jn{less} {keep}")
        else:
            code.emit(f"c{letter}br {both}", f"j{greater} {keep}", f"j{less} {take}", f"jo {nan}")
            code.emit(f"lgdr {scratch}, %f{left}", f"cgij{'he' if is_maximum else 'l'} {scratch}, 0, {keep}")
            code.emit(f"j {take}", f"{nan}:")
            if rule == _IEEE:  # a quiet NaN counts for nothing, but a signalling one does
                for each in (left, right):
                    code.emit(f"tc{letter}b %f{each}, {_SIGNALLING_NANS}", f"jl {nan}_result")
            if rule != _JAVA:
                code.emit(f"c{letter}br %f{right}, %f{right}", f"jo {keep}", f"j {take}")
            code.emit(f"{nan}_result:", f"a{letter}br {both}", f"j {keep}")
        code.emit(f"{take}:")
        lanes.load(left, fields.vector(4), lane)
        if fields[6] & _BY_MAGNITUDE:
            code.emit(f"lpdfr %f{left}, %f{left}")
        code.emit(f"{keep}:")
        lanes.store(left, fields.vector(2), lane)


def _lengthen(code: Sequence, fields: Fields) -> None:
    if fields[8] == LONG:
        value = code.float_pair()
        _Lanes(code, LONG, True).load(value, fields.vector(3), 0)
        code.emit(f"lxdbr %f{value}, %f{value}")
        _Lanes(code, EXTENDED, True).store(value, fields.vector(2), 0)


def _shorten(code: Sequence, fields: Fields) -> None:
    if lanes := _lanes(code, fields, EXTENDED):
        value, target = lanes.register(), fields.vector(2)
        lanes.load(value, fields.vector(3), 0)
        code.emit(f"ldxbra %f{value}, {fields[6]}, %f{value}, {fields[7] & _NO_INEXACT}")
        _Lanes(code, LONG, True).store(value, target, 0)


def _convert(code: Sequence, fields: Fields) -> None:
    if lanes := _lanes(code, fields, SHORT):
        value, target, integer = lanes.register(), fields.vector(2), code.scratch
        rounding, quiet = fields[6], fields[7] & _NO_INEXACT
        if fields.opcode in _TO_INTEGER:
            code.keep_condition()
        for lane in lanes.each({value: fields.vector(3)}):  # which leaves the lane in `integer` too
            if fields.opcode in _TO_INTEGER:
                code.emit(f"{_TO_INTEGER[fields.opcode]} {integer}, {rounding}, %f{value}, {quiet}")
                lanes.store_scratch(target, lane)
            else:
                code.emit(f"{_FROM_INTEGER[fields.opcode]} %f{value}, {rounding}, {integer}, {quiet}")
                lanes.store(value, target, lane)


EXPANDERS: dict[int, Expander] = {
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(FUSED, _fused),
    **dict.fromkeys(_COMPARISONS, _compare),
    **dict.fromkeys((0xE7CB, _WFK), _compare_scalars),
    **dict.fromkeys((_VFMAX, 0xE7EE), _extreme),
    **dict.fromkeys((*_FROM_INTEGER, *_TO_INTEGER), _convert),
    0xE74A: _test_class,
    0xE7C4: _lengthen,
    0xE7C5: _shorten,
    0xE7C7: _round_to_integer,
    0xE7CC: _change_sign,
    0xE7CE: _square_root,
}
