import json
import os
import random
from pathlib import Path

import pytest

from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.elf.file import STT_FUNC, Elf
from inspector.elf.placement import Placement
from tests.oracles import SAMPLES, run_tool

SHAPES = Path(__file__).parent / "programs" / "shapes.cpp"


def code_addresses(elf, step):
    functions = [symbol for symbol in elf.symbols if symbol.type == STT_FUNC and symbol.section]
    return [symbol.address + offset for symbol in functions for offset in range(0, symbol.size, step)]


@pytest.mark.parametrize(
    "command",
    [
        ["clang++-22", "-O2", "-g"],
        ["clang++-22", "-O2", "-gdwarf-4", "-gz", "-ffunction-sections", "-Wl,--gc-sections"],
        ["g++", "-O2", "-g"],
        ["s390x-linux-gnu-g++", "-O1", "-gdwarf-3"],
    ],
    ids=" ".join,
)
def test_lines_and_inlined_calls_equal_llvm_symbolizer(tmp_path, command):
    program = tmp_path / "shapes"
    run_tool(*command, SHAPES, "-o", program)
    elf = Elf.open(program)
    addresses, info = code_addresses(elf, step=6), DebugInfo(elf)
    flags = ["--output-style=JSON", "--no-demangle", f"--obj={program}"]
    answers = run_tool("llvm-symbolizer-22", *flags, input="\n".join(map(hex, addresses))).stdout
    deepest = 0
    for address, answer in zip(addresses, answers.splitlines(), strict=True):
        expected, frames = json.loads(answer)["Symbol"], info.frames_at(address)
        if expected[0]["Line"]:
            assert [(frame.file, frame.line, frame.column) for frame in frames] == [
                (os.path.normpath(frame["FileName"]), frame["Line"], frame["Column"]) for frame in expected
            ]
            assert [frame.function for frame in frames[:-1]] == [
                frame["FunctionName"] for frame in expected[:-1]
            ]
            deepest = max(deepest, len(frames))
    assert deepest > 3


@pytest.mark.parametrize("target", ["x86_64", "s390x", "aarch64"])
def test_an_object_file_is_relocated(tmp_path, target):
    source, output = tmp_path / "two.c", tmp_path / "two.o"
    source.write_text("int table[4];\nint first(void) { return 1; }\nint second(void) { return table[1]; }\n")
    run_tool(
        "clang-22", f"--target={target}-linux-gnu", "-g", "-ffunction-sections", "-c", source, "-o", output
    )
    placement = Placement(Elf.open(output))
    info = DebugInfo(placement)
    addresses = {symbol.name: placement.address_of(symbol) for symbol in placement.elf.symbols}
    found = [info.locate(addresses[name]) for name in ("first", "second")]
    assert [(place.file, place.line, place.function) for place in found] == [
        (str(source), 2, "first"),
        (str(source), 3, "second"),
    ]
    assert info.symbol_at(addresses["table"] + 12) == ("table", 12)
    assert info.symbol_at(addresses["table"] + 16) is None


def test_damaged_debug_information_still_names_the_function(tmp_path):
    program = tmp_path / "calls"
    run_tool("gcc", "-O2", "-g", SAMPLES / "programs" / "calls.c", "-o", program)
    whole = Elf.open(program)
    main = next(symbol.address for symbol in whole.symbols if symbol.name == "main")
    sections = [section for section in whole.sections if section.name.startswith(".debug")]
    chance = random.Random(1)
    for _ in range(300):
        data, section = bytearray(whole.data), chance.choice(sections)
        for _ in range(3):
            data[section.offset + chance.randrange(section.size)] = chance.randrange(256)
        assert DebugInfo(Elf(bytes(data), "calls")).frames_at(main + 4)[-1].function == "main"
