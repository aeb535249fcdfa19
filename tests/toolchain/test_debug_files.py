"""Debug information that is compressed, split or elsewhere reads as it does from inside the binary."""

import shutil

import pytest

import inspector
from inspector.elf import debug_files
from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.elf.dwarf.expressions import Context
from inspector.elf.dwarf.types import type_of
from inspector.elf.dwarf.units import At, Tag
from inspector.elf.file import STT_FUNC, Elf
from inspector.elf.placement import Placement
from tests.oracles import run_tool

SOURCES = {
    name: f"""
struct cell {{ double mass; int count; struct cell *next; char a_member_with_a_long_name[40]; }};
struct cell {name}_cells[{size}];
int use(void *);
__attribute__((always_inline)) static inline int weigh(int n) {{
  char scratch[300];
  return n > 3 ? use(scratch) + n : 7;
}}
__attribute__((noinline)) static int {name}_sum(int rounds) {{
  int total = 0;
  for (int i = 0; i < rounds; i++)
    total += weigh(use({name}_cells + i));
  return total;
}}
int {name}(int rounds) {{ return {name}_sum(rounds) + 1; }}
"""
    for name, size in (("first", 5), ("second", 9))
}


def library(folder, compiler="gcc", *flags, link=()):
    folder.mkdir(exist_ok=True)
    for name, source in SOURCES.items():
        (folder / f"{name}.c").write_text(source)
    run_tool(compiler, "-O2", "-g", "-fPIC", *flags, "-c", "first.c", "second.c", cwd=folder)
    run_tool(compiler, "-shared", *link, "first.o", "second.o", "-o", "lib.so", cwd=folder)
    return folder / "lib.so"


def contents(path):
    """Each byte's frames, and each variable's type and places."""
    placement = Placement(Elf.open(path))
    info, found = DebugInfo(placement), {}
    for symbol in placement.symbols:
        if symbol.type == STT_FUNC and symbol.name.startswith(tuple(SOURCES)):
            start = placement.address_of(symbol)
            found[symbol.name] = [
                [(each.file.rpartition("/")[2], each.line, each.function) for each in info.frames_at(address)]
                for address in range(start, start + symbol.size)
            ]
            for _, entry in info.function_at(start).descendants():
                if entry.tag == Tag.VARIABLE and isinstance(places := entry.get(At.LOCATION), int):
                    listed = entry.unit.listed(places, with_values=True)
                    # Further on, a split unit writes an address as an index.
                    found[symbol.name, entry.name()] = [(low, high, place[:2]) for low, high, place in listed]
    for variable in info.static_variables:
        kind = type_of(variable)
        found[variable.name()] = (
            Context().evaluate(variable, At.LOCATION),
            kind.size(Context()),
            [member.name for member in kind.target.members()],
            info.declared(variable).line,
        )
    assert info.missing() == []
    assert found["second_cells"][1:] == (9 * 64, ["mass", "count", "next", "a_member_with_a_long_name"], 3)
    assert any(len(frames) == 2 for frames in found["second_sum"]) and found["second_sum", "total"]
    return found


def notes(path):
    return [
        each.message for each in inspector.stack([str(path)]).findings if each.kind == "missing-debug-info"
    ]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return library(tmp_path_factory.mktemp("whole"))


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(whole, tmp_path, method):
    for path in (whole, whole.with_name("second.o")):
        run_tool("objcopy", f"--compress-debug-sections={method}", path, tmp_path / path.name)
        assert b"a_member_with_a_long_name\0" not in (tmp_path / path.name).read_bytes() or path != whole
        assert contents(tmp_path / path.name) == contents(path)


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang-22", "s390x-linux-gnu-gcc"])
def test_split_units_in_place_moved_packaged_and_lost(tmp_path, compiler, version):
    expected = contents(library(tmp_path / "whole", compiler, version))
    path = library(tmp_path / "split", compiler, version, "-gsplit-dwarf")
    assert contents(path) == expected
    assert contents(path.with_name("second.o")) == contents(tmp_path / "whole" / "second.o")
    path = path.parent.rename(tmp_path / "moved") / path.name
    assert contents(path) == expected
    # llvm-dwp never ends on GCC's DWARF 5, which GNU's dwp does not read.
    packager = {"clang-22": "llvm-dwp-22", "gcc": version == "-gdwarf-4" and "dwp"}.get(compiler)
    if packager:
        run_tool(packager, "first.dwo", "second.dwo", "-o", "lib.so.dwp", cwd=path.parent)
    path.with_name("first.dwo").replace(path.with_name("second.dwo"))
    if packager:
        assert contents(path) == expected
        path.with_name("lib.so.dwp").unlink()
    (note,) = notes(path)
    assert "first.dwo is not found" in note and "second.dwo is not found, or is of another build" in note


def stripped(path, debug_file, *flags):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run_tool("objcopy", "--only-keep-debug", "--compress-debug-sections", path, debug_file)
    run_tool("objcopy", "--strip-all", *flags, path)


def test_a_separate_file_by_build_id(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(debug_files, "SYSTEM_FOLDER", tmp_path / "system")
    path = shutil.copy(whole, tmp_path / "lib.so")
    digits = run_tool("readelf", "-n", path).stdout.partition("Build ID:")[2].split()[0]
    stripped(path, tmp_path / "system" / ".build-id" / digits[:2] / f"{digits[2:]}.debug")
    assert contents(path) == contents(whole)
    sums = [each for each in inspector.stack([str(path)]).functions if each.name == "first_sum"]
    assert [each.location.line for each in sums] == [9] and "scratch" in str(sums[0].parts)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("name", ["symbols", ".debug/symbols", "lib.so.debug"])
def test_a_separate_file_by_link_or_name_and_never_of_another_build(tmp_path, name, build_id):
    link = [f"-Wl,--build-id={build_id}"]
    path, other = library(tmp_path, link=link), library(tmp_path / "other", "gcc", "-O0", link=link)
    expected, is_linked = contents(path), name.endswith("symbols")
    stripped(path, tmp_path / name, *[f"--add-gnu-debuglink={tmp_path / name}"] * is_linked)
    assert contents(path) == expected and not notes(path)
    stripped(other, tmp_path / name)
    (note,) = notes(path)
    assert ("symbols is not found" if is_linked else "without -g, or stripped") in note


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_what_dwz_moved_to_a_shared_file(whole, tmp_path, flags):
    paths = [shutil.copy(whole, tmp_path / name) for name in ("one.so", "two.so")]
    run_tool("dwz", *flags, "-m", "common.debug", "one.so", "two.so", cwd=tmp_path)
    assert contents(paths[0]) == contents(whole)
    (tmp_path / "common.debug").unlink()
    assert "common.debug is not found" in notes(paths[0])[0]


@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_a_section_that_cannot_be_decompressed_is_named(whole, tmp_path, method):
    path = tmp_path / "lib.so"
    run_tool("objcopy", f"--compress-debug-sections={method}", whole, path)
    data, start = bytearray(path.read_bytes()), Elf.open(path).section(".debug_info").offset + 24
    data[start : start + 4] = b"????"
    path.write_bytes(data)
    assert "section .debug_info cannot be decompressed" in notes(path)[0]
