"""Stand-ins for the miscellaneous-instruction-extensions facilities 2 and 3."""

from inspector.machine.s390x.decoding import BITWISE, Fields
from inspector.machine.s390x.later.sequence import Expander, Sequence

_WITH_HALFWORD = {0xE338: "agr", 0xE339: "sgr", 0xE33C: "msgr"}
_MSC, _MSRKC = 0xE353, 0xB9FD
_SELR, _SELFHR, _LOCFHR = 0xB9F0, 0xB9C0, 0xB9E0


def _with_halfword(code: Sequence, fields: Fields) -> None:
    operation = _WITH_HALFWORD[fields.opcode]
    code.emit(f"lgh {code.scratch}, {fields.address()}", f"{operation} %r{fields[2]}, {code.scratch}")


def _target(fields: Fields) -> int:
    return fields[6 if len(fields.code) == 4 else 2]


def _multiply_to_128_bits(code: Sequence, fields: Fields) -> None:
    if (target := _target(fields)) % 2 == 0:
        _signed_product(code, fields, f"%r{target}", f"%r{target + 1}")


def _signed_product(code: Sequence, fields: Fields, high: str, low: str) -> tuple[str, str]:
    """The unsigned one, less each factor if the other is negative. Gives two spare registers."""
    left, right, excess = code.general(), code.general(), code.general()
    if len(fields.code) == 4:
        code.emit(f"lgr {right}, %r{fields[4]}", f"lgr {left}, %r{fields[7]}")
    else:
        first = fields[2] + (fields.opcode == 0xE384)
        code.emit(f"lg {right}, {fields.address()}", f"lgr {left}, %r{first}")
    code.emit(f"lgr {low}, {left}", f"mlgr {high}, {right}")
    code.emit(f"srag {excess}, {left}, 63" if not code.condition_is_read else f"srlg {excess}, {left}, 63")
    if code.condition_is_read:  # only multiplications and address arithmetic leave it alone
        code.emit(f"msgr {excess}, {right}", f"srlg {right}, {right}, 63", f"msgr {right}, {left}")
        code.emit(f"la {excess}, 0({excess},{right})", f"mghi {excess}, -1")
        code.emit(f"lgr {left}, {high}", f"la {high}, 0({left},{excess})")
    else:
        code.emit(f"ngr {excess}, {right}", f"srag {right}, {right}, 63", f"ngr {right}, {left}")
        code.emit(f"slgr {high}, {excess}", f"slgr {high}, {right}")
    return left, right


def _multiply_single(code: Sequence, fields: Fields) -> None:
    target, is_short = f"%r{_target(fields)}", fields.opcode in (_MSC, _MSRKC)
    if not code.condition_is_read:
        wide = "" if is_short else "g"
        if len(fields.code) == 6:
            return code.emit(f"{'msy' if is_short else 'msg'} {target}, {fields.address()}")
        first, second = sorted((fields[7], fields[4]), key=lambda number: number != fields[6])
        return code.emit(f"l{wide}r {target}, %r{first}", f"ms{wide}r {target}, %r{second}")
    if is_short:
        product, flag = code.general(), code.general()
        if len(fields.code) == 6:
            code.emit(f"lgf {product}, {fields.address()}", f"msgfr {product}, {target}")
        else:
            code.emit(f"lgfr {product}, %r{fields[7]}", f"msgfr {product}, %r{fields[4]}")
        code.emit(f"lr {target}, {product}", f"cgfr {product}, {product}")
    else:
        high, product = code.pair()
        flag, _ = _signed_product(code, fields, high, product)
        code.emit(f"lgr {target}, {product}", f"srag {flag}, {product}, 63", f"cgr {flag}, {high}")
    # An addition that gives the product again, or else overflows.
    code.emit(f"lghi {flag}, 0", f"locghine {flag}, 1", f"locghine {product}, -1")
    return code.emit(f"sllg {flag}, {flag}, 63", f"agr {product}, {flag}")


def _bitwise(code: Sequence, fields: Fields) -> None:
    name, result = BITWISE[fields.opcode], code.scratch
    target, first, second = (f"%r{fields[digit]}" for digit in (6, 7, 4))
    wide = "g" if "g" in name else ""
    invert = [f"xilf {result}, 0xffffffff", *[f"xihf {result}, 0xffffffff"] * bool(wide)]
    if name[1] == "c":  # with the complement of the second
        code.emit(f"lgr {result}, {second}", *invert, f"{name[0]}{wide}rk {target}, {first}, {result}")
    else:
        code.emit(f"{name[1]}{wide}rk {result}, {first}, {second}", *invert)
        code.emit(f"o{wide}rk {target}, {result}, {result}")


def _select(code: Sequence, fields: Fields) -> None:
    target, chosen, otherwise, mask = fields[6], fields[7], fields[4], fields[5]
    if fields.opcode == _LOCFHR:  # of z13, but Unicorn loads the wrong half
        otherwise, mask = target, fields[4]
    if fields.opcode in (_SELFHR, _LOCFHR):
        code.emit(f"lgr {code.scratch}, %r{otherwise}", f"locgr {code.scratch}, %r{chosen}, {mask}")
        return code.emit(f"risbgn %r{target}, {code.scratch}, 0, 31, 0")
    if target == chosen:
        chosen, otherwise, mask = otherwise, chosen, 15 - mask
    wide = "" if fields.opcode == _SELR else "g"
    return code.emit(f"l{wide}r %r{target}, %r{otherwise}", f"loc{wide}r %r{target}, %r{chosen}, {mask}")


def _population_count(code: Sequence, fields: Fields) -> None:
    """Unicorn overlooks the mask, and counts by bytes. A multiplication adds them up."""
    if fields[4] & 8:
        target, ones = f"%r{fields[6]}", code.scratch
        code.emit(f"popcnt {target}, %r{fields[7]}", f"llihf {ones}, 0x01010101", f"iilf {ones}, 0x01010101")
        code.emit(f"msgr {target}, {ones}", f"srlg {target}, {target}, 56")


def _move_right_to_left(code: Sequence, fields: Fields) -> None:
    count, byte, source, target = (code.general() for _ in range(4))
    code.emit(f"la {target}, {fields.based(4)}", f"la {source}, {fields.based(8)}", f"llgcr {count}, %r0")
    code.emit(f"la {count}, 1({count})", f"{code.tag}:", f"icy {byte}, -1({count},{source})")
    code.emit(f"stcy {byte}, -1({count},{target})", f"brctg {count}, {code.tag}")


EXPANDERS: dict[int, Expander] = {
    **dict.fromkeys(_WITH_HALFWORD, _with_halfword),
    **dict.fromkeys((0xE384, 0xB9EC), _multiply_to_128_bits),  # MG, MGRK
    **dict.fromkeys((_MSC, _MSRKC, 0xE383, 0xB9ED), _multiply_single),  # and MSGC, MSGRKC
    **dict.fromkeys(BITWISE, _bitwise),
    **dict.fromkeys((_SELR, 0xB9E3, _SELFHR, _LOCFHR), _select),
    0xB9E1: _population_count,
    0xE50A: _move_right_to_left,
}
