"""What cannot be compiled rightly is refused, with its file and line."""

import re
import sys
from importlib.util import module_from_spec, spec_from_file_location

import pytest

from inspector.compiled import IS_JIT_DISABLED
from inspector.compiled.functions import compiled
from inspector.compiled.registry import CompileError
from inspector.compiled.structs import Struct, held, link, word, words

pytestmark = pytest.mark.skipif(IS_JIT_DISABLED, reason="nothing is compiled")


class Box(Struct):
    count: int = word()
    pair: list[int] = words(2)
    inner: "Box | None" = link()
    kept: "Box | None" = held()
    plain = 3

    @compiled
    def grow(self, amount: int) -> int:
        return self.count + amount

    def unmarked(self) -> int:
        return 1


class Crate(Struct):
    count: int = word()


PREAMBLE = """\
import errno
import numpy as np
from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import WORD, rows_at
HALF, NUMBERS, FLOAT, UNSIGNED = 0.5, [1, 2], np.dtype("f8"), np.dtype("u8")
def unmarked(a): return a
@interpreted
def nothing(a: int) -> None: pass
"""
HEAD = '@compiled\ndef f(a: int, box: "Box", crate: "Crate") -> int:\n'
# The line that is refused ends in `#`.
BODIES = {
    "return a + 0.5 #": "only integers",
    "return int(a / 2) #": "only integers",
    "return int(a * HALF) #": "global must be an integer",
    "return int(float(a)) #": "float",
    "return 2**a #": "only integers",
    "return a + 2**-1 #": "only integers",
    "return a in range(5) #": "looped over",
    "return a < 1 << 63 #": "uint64",
    "return a in (1, 2**63) #": "uint64",
    "return abs(a > 0) #": "int8",
    "return a + 2**64 #": "",
    "return np.uint64(a) > 1 #": "np.uint64",
    "return int(rows_at(FLOAT, a)[0]) #": "only integers",
    "return rows_at(UNSIGNED, a)[0] #": "does not fit",
    "return rows_at(WORD, a)[-1] #": "no end",
    "rows_at(WORD, a)[-1] = 1 #\nreturn a": "no end",
    "return box.pair[:1][0] #": "cannot use",
    "for each in box.pair: #\n    a += each\nreturn a": "",
    "return (b := a + 1) + b #": ":=",
    "try: #\n    return box.grow(a)\nexcept ValueError:\n    return 0": "try",
    "with box: #\n    return a": "with",
    "match a: #\n    case _: return a": "match",
    "yield a #": "yield",
    "del a #\nreturn 1": "del",
    "global HALF #\nreturn a": "global",
    "import os #\nreturn a": "import",
    "def inner(): return 1 #\nreturn a": "def inner",
    "return (lambda: 1)() #": "lambda",
    "return [a, a][0] #": "cannot use",
    "return max(b for b in range(3)) #": "cannot use",
    "return {1: 2}[a] #": "cannot use",
    "return NUMBERS[a] #": "global must be an integer",
    "return errno.EPERM #": "import it by name",
    "return missing #": "not defined",
    "return 'a' < 'b' #": "only integers",
    "print(a) #\nreturn a": "print",
    "raise ValueError(f'{a}') #": "cannot use",
    "raise ValueError(a) from None #": "raise a class",
    "raise a #": "raise a class",
    "raise #": "raise",
    "if a:\n    b = 1\nreturn b #": "before it is assigned",
    "for b in range(a):\n    pass\nreturn b #": "before it is assigned",
    "return unmarked(a) #": "mark it",
    "return box.unmarked() #": "unmarked",
    "return box.plain #": "plain",
    "return box.grow() #": "",
    "return box.grow(a, a) #": "",
    "return box.grow(size=a) #": "",
    "return box.grow(*(a,)) #": "cannot use",
    "return box.grow(box) #": "",
    "return box.grow(None) #": "",
    "return f(a, crate, crate) #": "Crate is given where Box is needed",
    "return f(a, box if a else crate, crate) #": "where Box is needed",
    "return f(a, a, crate) #": "",
    "return max(a, 1, key=abs) #": "by position",
    "box.inner = crate #\nreturn a": "Crate is given where Box is needed",
    "box.count = box #\nreturn a": "",
    "box.kept = box #\nreturn a": "may not set",
    "box.other = 1 #\nreturn a": "other",
    "return box #": "",
    "return nothing(a) #": "",
    "if a: #\n    return 1": "",
    "return a is box.count #": "only structs",
    "return box == box.inner #": "",
    "return box in (box.inner, box.kept) #": "",
    "return bool(box.pair) #": "",
    "for b in (1, nothing(a)): #\n    pass\nreturn 1": "",
}
DEFINITIONS = {
    "@compiled #\ndef f(a: float, b: int, c: int) -> int: return 1": "annotation of `a`",
    "@compiled #\ndef f(a: int, b: int, c: int) -> float: return 1": "annotation of `return`",
    "@compiled #\ndef f(a, b: int, c: int) -> int: return 1": "annotation of `a`",
    "@compiled #\ndef f(a: int, b: int, c: int): return 1": "annotation of `return`",
    "@compiled #\ndef f(a: int | None, b: int, c: int) -> int: return 1": "annotation of `a`",
    "@compiled #\ndef f(a: int, b: 'list[Box]', c: int) -> int: return 1": "annotation of `b`",
    "@compiled #\ndef f(a: int, b: int, c: int) -> tuple[int, int]: return a, a": "annotation of `return`",
    "@compiled #\ndef f(a: int, b: int, c: int = 0.5) -> int: return 1": "default",
    "@compiled #\ndef f(*a: int) -> int: return 1": "after `*`",
    "@compiled #\ndef f(a: int, *, b: int) -> int: return 1": "after `*`",
    f"@compiled #\ndef f({', '.join('abcdefghijklm')}) -> int: return 1": "at most",
    "@compiled #\nasync def f(a: int, b: int, c: int) -> int: return 1": "with `def`",
    "@interpreted #\ndef g(a: int) -> float: return a / 2\n"
    + HEAD
    + "    return g(a)": "annotation of `return`",
    "def make(n):\n    @compiled\n    def f(a: int, b: int, c: int) -> int:\n"
    "        return n #\n    return f\nf = make(1)": "enclosing function",
}
CASES = {HEAD + re.sub("(?m)^", "    ", body): reason for body, reason in BODIES.items()} | DEFINITIONS


@pytest.mark.parametrize("text", CASES, ids=lambda text: re.findall(r"(.*) #", text)[0].strip())
def test_refused(text, tmp_path, monkeypatch):
    path, source = tmp_path / "sample.py", PREAMBLE + text + "\n"
    path.write_text(source)
    spec = spec_from_file_location(tmp_path.name, path)
    monkeypatch.setitem(sys.modules, spec.name, module := module_from_spec(spec))
    with pytest.raises(CompileError) as refusal:
        spec.loader.exec_module(module)
        module.f(1, Box(), Crate())
    line = source.partition(" #")[0].count("\n") + 1
    assert str(refusal.value).startswith(f"{path}:{line}: ") and CASES[text] in str(refusal.value)


@pytest.mark.parametrize("name", ["grow", "__bool__", "__len__"])
def test_a_method_that_compiled_code_would_pass_over_is_refused(name):
    with pytest.raises(TypeError, match=f"would not see Heir.{name}"):
        type(Box)("Heir", (Box,), {name: lambda self: 0})
