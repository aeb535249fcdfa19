"""Every form of the instructions that z14 and z15 added for compilers, with random operands."""

import re
from itertools import product
from random import Random

_FLOATS = ("vf{}sb", "wf{}sb", "vf{}db", "wf{}db", "wf{}xb")
_SHORT = ("v{}b", "w{}b")
_CONDITIONS = ("o", "h", "nle", "l", "nhe", "lh", "ne", "e", "nlh", "he", "nl", "le", "nh", "no")
_ROUNDINGS = "0|1|3|4|5|6|7"


def _spelled(patterns, names):
    return " ".join(pattern.format(name) for pattern, name in product(patterns, names.split()))


# Mnemonics and their operands: general, even and vector registers, an address, or a choice.
_FORMS = {
    "agh sgh mgh msc msgc": "R,X",
    "mg": "E,X",
    "mgrk": "E,R,R",
    "msrkc msgrkc " + _spelled(("{}rk", "{}grk"), "nc nn no nx oc"): "R,R,R",
    _spelled(("selr{}", "selgr{}", "selfhr{}"), " ".join(_CONDITIONS)): "R,R,R",
    "locfhrh locfhrne": "R,R",
    "popcnt": "R,R,8",
    "vnn vnx voc vbperm": "V,V,V",
    "vmslg": "V,V,V,V,0|4|8|12",
    "vpopctb vpopcth vpopctf vpopctg": "V,V",
    "vl vst": "V,X,3|4",
    "vllezlf vllebrze vlbrq vstbrq "
    + _spelled(("{}h", "{}f", "{}g"), "vlbr vler vstbr vster vlbrrep vllebrz"): "V,X",
    "vlebrh vstebrh": "V,X,0|3|7",
    "vlebrf vstebrf": "V,X,0|1|3",
    "vlebrg vstebrg": "V,X,0|1",
    "vsld vsrd": "V,V,V,0|1|4|7",
    "vstrsb vstrsh vstrsf vstrszb vstrszh vstrszf": "V,V,V,V",
    _spelled(_FLOATS, "a s m d"): "V,V,V",
    _spelled(_FLOATS, "ma ms nma nms"): "V,V,V,V",
    _spelled(_FLOATS, "sq lc ln lp") + " wflld": "V,V",
    _spelled(_FLOATS, "i"): f"V,V,0|4,{_ROUNDINGS}",
    "wflrx " + _spelled(_SHORT, "cef celf cfe clfe"): f"V,V,0|4,{_ROUNDINGS}",
    "wfcsb wfcxb wfksb wfkxb": "V,V",
    _spelled((*_FLOATS, *(f"{each}s" for each in _FLOATS)), "ce ch che ke kh khe"): "V,V,V",
    _spelled(_FLOATS, "tci"): "V,V,15|48|1365|2730|3072|4095",
}
_FORMS = [*_FORMS.items(), *((_spelled(_FLOATS, "max min"), f"V,V,V,{rule}") for rule in (0, 1, 2, 3, 4, 12))]
# What they make of a NaN is defined, and matters to programs.
TAKES_NANS = re.compile(r"[vw]f(c|k|tci|m(ax|in)[sdx]b|l[cnp]).*", re.DOTALL)
_FLAGS, _INEXACT, _ROUNDING_MODE = 0xF80000, 0x80000, 3
_SINGLE_RESULT = re.compile(r"w(?!f[ck].b |fll|\w+xbs? )(\w+) (%v\d+)")


def compared_float_control(text):
    """qemu raises "inexact" despite a mask and for invalid conversions, and negates before it rounds."""
    quiet = re.match(r"[vw]((fi|c|flr)\w* %v\d+,%v\d+,4|cl?feb)", text)
    return _FLAGS - _INEXACT * bool(quiet) + _ROUNDING_MODE * (not text.startswith("fnm", 1))


def _with_defined_result(text):
    """Beyond a single element, the result is unpredictable. Nor does it matter which NaN is a maximum."""
    if extreme := re.fullmatch(r"(.f)m..(.b) %v(\d+),.*,[01]", text):
        result, mask = f"%v{extreme[3]}", f"%v{int(extreme[3]) ^ 1}"
        text += f"\n{extreme[1]}ce{extreme[2]} {mask},{result},{result}"
        text += f"\nvn {result},{result},{mask}\nvzero {mask}"
    if not (single := _SINGLE_RESULT.match(text)):
        return text
    is_short = not single[1].endswith(("db", "dbs", "rx"))
    return f"{text}\nvleig {single[2]},0,1" + f"\nvleif {single[2]},0,1" * is_short


def texts(per_mnemonic):
    """The first of each takes its registers from few, so that they often coincide."""
    random = Random(2)

    def operand(kind, few):
        match kind:
            case "R":
                return f"%r{random.choice((0, 1) if few else range(10))}"
            case "E":
                return f"%r{random.choice((0,) if few else range(0, 10, 2))}"
            case "V":
                return f"%v{random.choice((0, 2) if few else range(32))}"
            case "X":
                index = random.choice(("", "%r10,"))
                return f"{random.choice((0, 8, 4088))}({index}%r{random.randrange(11, 15)})"
        return random.choice(kind.split("|"))

    made = [
        f"{mnemonic} {','.join(operand(kind, number == 0) for kind in kinds.split(','))}"
        for mnemonics, kinds in _FORMS
        for mnemonic in mnemonics.split()
        for number in range(per_mnemonic)
    ]
    return [
        *map(_with_defined_result, made),
        *(f"llgcr %r0,%r0\nmvcrl {to}(%r1),8(%r1)" for to in (9, 16)),
    ]  # qemu wants a clean length
