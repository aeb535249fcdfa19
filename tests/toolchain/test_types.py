"""Types from debug information, against the bytes that a compiler gives to known values."""

import pytest

from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.elf.dwarf.types import type_of
from inspector.elf.file import Elf
from tests.oracles import run_tool

VALUES = [
    ("signed char", "-3", -3),
    ("unsigned short", "65535", 65535),
    ("volatile count", "-5000000000", -5000000000),
    ("__int128", "(__int128)1 << 70", str(1 << 70)),
    ("_Bool", "1", 1),
    ("float", "0.1f", 0.1),
    ("double", "1.0 / 3", 1 / 3),
    ("double", "-1.0 / 0.0", "-inf"),
    ("_Complex float", "1.5f + 2.0if", "(1.5, 2.0)"),
    ("enum colour", "DARK", "DARK"),
    ("char *", "(char *)0x1230", "0x1230"),
    ("struct { int part; }", "{1}", None),
]


@pytest.mark.parametrize("compiler", ["gcc", "clang-22", "s390x-linux-gnu-gcc"])
def test_bytes_become_the_value_that_the_source_gave(compiler, tmp_path):
    lines = ["typedef long count; enum colour { DARK = -1, LIGHT };"]
    lines += (f"{kind} v{number} = {value};" for number, (kind, value, _) in enumerate(VALUES))
    run_tool(compiler, "-g", "-c", "-xc", "-", "-o", tmp_path / "values.o", input="\n".join(lines))
    elf = Elf.open(tmp_path / "values.o")
    symbols, found = {symbol.name: symbol for symbol in elf.symbols}, {}
    for variable in DebugInfo(elf).static_variables:
        symbol = symbols[variable.name()]
        data = elf.contents(elf.sections[symbol.section])[symbol.address :][: symbol.size]
        found[symbol.name] = type_of(variable).value(data)
    assert found == {f"v{number}": value for number, (_, _, value) in enumerate(VALUES)}
