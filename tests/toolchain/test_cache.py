import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from inspector.building.program import with_assembly
from inspector.jobs.build import build
from inspector.jobs.run import run
from inspector.model.errors import Cancelled, InputError
from inspector.model.options import BuildOptions
from inspector.model.progress import no_progress
from inspector.toolchain import cache, process, processor
from inspector.toolchain.runtimes import runtime_files
from inspector.toolchain.targets import S390X_TRIPLE
from tests.oracles import tool
from tests.support import write
from tests.toolchain.support import native_output

USUAL_CACHE = os.environ.get("INSPECTOR_CACHE", "")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("INSPECTOR_CACHE", str(folder))
    return folder


def value_in(source, **settings):
    assembly = with_assembly(build([source], BuildOptions(**settings))).units[0].assembly
    return int(assembly.partition(".long")[2].split()[0])


def test_an_unchanged_build_starts_no_process(tmp_path, monkeypatch):
    write(tmp_path, "value.h", "#define VALUE 1")
    source = write(tmp_path, "a.c", '#include <stdio.h>\n#include "value.h"\nint value = VALUE;')
    assert value_in(source) == 1
    write(tmp_path, "run.irtrace", "")
    monkeypatch.delattr(process.subprocess, "Popen")
    assert value_in(source) == 1


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_a_header_changed_within_one_tick_of_the_clock_is_noticed(tmp_path, compiler):
    header = write(tmp_path, "odd $name #1/value.h", "#define VALUE 1")
    source = write(tmp_path, "a.c", '#include "value.h"\nint value = VALUE;')
    settings = {"compiler": compiler and tool(compiler), "include_folders": (str(header.parent),)}
    assert value_in(source, **settings) == 1
    before = header.stat()
    header.write_text("#define VALUE 2")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value_in(source, **settings) == 2


def test_a_new_header_that_hides_another_is_noticed(tmp_path):
    folder = write(tmp_path, "include/value.inc", "1").parent
    source = write(tmp_path, "a.c", 'int value =\n#include "value.inc"\n;')
    assert value_in(source, include_folders=(str(folder),)) == 1
    write(tmp_path, "value.inc", "2")
    assert value_in(source, include_folders=(str(folder),)) == 2


def test_a_deleted_header_is_an_error_again(tmp_path):
    header, source = (
        write(tmp_path, "value.h", "int value = 1;"),
        write(tmp_path, "a.c", '#include "value.h"'),
    )
    assert value_in(source) == 1
    header.unlink()
    with pytest.raises(InputError, match="not found"):
        value_in(source)


def test_builds_of_one_file_at_once_all_succeed(tmp_path, own_cache):
    source = write(tmp_path, "a.c", "int value = VALUE;")
    with ThreadPoolExecutor(8) as pool:
        values = pool.map(lambda number: value_in(source, defines=(f"VALUE={1 + number % 2}",)), range(8))
    assert list(values) == [1, 2] * 4
    assert not list(own_cache.glob("builds/scratch-*"))


def test_a_failure_leaves_no_entry():
    def fail(output):
        output.write_text("half")
        raise InputError("no")

    with pytest.raises(InputError):
        cache.cached(("key",), ".txt", fail)
    assert cache.cached(("key",), ".txt", lambda output: output.write_text("whole")).read_text() == "whole"


def test_pruning_drops_what_was_used_longest_ago_and_nothing_in_use():
    entries = [
        cache.cached((number,), ".bin", lambda output: output.write_bytes(bytes(100))) for number in range(4)
    ]
    for age, entry in enumerate(entries[:3]):
        os.utime(entry, (age, age))
    cache.find(entries[0].name)
    cache.prune(entries[0].parent, limit=300)
    assert [entry.exists() for entry in entries] == [True, False, True, True]
    cache.prune(entries[0].parent, limit=0)
    assert [entry.exists() for entry in entries] == [True, False, False, True]


def test_an_unusable_folder_names_the_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECTOR_CACHE", str(write(tmp_path, "file", "")))
    with pytest.raises(InputError, match="set INSPECTOR_CACHE"):
        value_in(write(tmp_path, "a.c", "int value = 1;"))


def test_fortran_notices_a_changed_source_and_a_changed_include(tmp_path):
    tool("gfortran")
    module = "module m\n{}\nend module\n"
    source = write(tmp_path, "m.f90", module.format("integer :: value = 1"))
    assert value_in(source) == value_in(source) == 1
    source.write_text(module.format("include 'value.inc'"))
    for value in (2, 3):
        write(tmp_path, "value.inc", f"integer :: value = {value}\n")
        assert value_in(source) == value


def test_fortran_notices_a_changed_module(tmp_path):
    tool("gfortran")
    user = write(tmp_path, "m.f90", "module m\nuse sizes\ninteger :: value = n\nend module\n")
    for value in (11, 12, 11):
        sizes = write(tmp_path, "sizes.f90", f"module sizes\ninteger, parameter :: n = {value}\nend module\n")
        assert f".long\t{value}\n" in build([user, sizes], BuildOptions()).units[0].assembly


DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entries_of_every_kind_are_built_again(tmp_path, own_cache, damage):
    source = write(tmp_path, "a.c", '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }')
    module = write(tmp_path, "m.f90", "module m\ninteger :: value = 5\nend module\n")
    tool("gfortran")

    def results():
        probed = build([source], BuildOptions(race_probes=True)).units
        return native_output(source), value_in(module), probed

    whole = results()
    entries = list(own_cache.glob("builds/*"))
    assert {entry.suffix for entry in entries} == {
        *(".ll", ".s", ".o", ".so", ".read", ".version", ".stages", ".code", ".directives")
    }
    for entry in entries:
        entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert results() == whole
    assert whole[:2] == ("42", 5)


@pytest.mark.parametrize("name", ["libc.a", "crt1.o", ".txt"])
def test_a_damaged_c_library_is_built_again(own_cache, monkeypatch, name):
    with monkeypatch.context() as patch:  # the usual cache has it already, which saves a minute
        patch.setenv("INSPECTOR_CACHE", USUAL_CACHE)
        first = runtime_files(S390X_TRIPLE, no_progress, cxx=False)[0]
    for file in first.parents[1].glob(f"*/{first.name.partition('-')[0]}[-.]*"):
        shutil.copy(file, cache.cache_folder(file.parent.name))

    def cancel(activity, fraction=None):
        raise Cancelled(activity)

    assert all(own_cache in file.parents for file in runtime_files(S390X_TRIPLE, cancel, cxx=False))
    (damaged,) = own_cache.glob(f"builds/*{name}")
    damaged.write_bytes(damaged.read_bytes()[:-8])
    with pytest.raises(Cancelled, match="Building the C library"):
        runtime_files(S390X_TRIPLE, cancel, cxx=False)


@pytest.fixture
def move_to(tmp_path, monkeypatch):
    """Makes this machine seem to have another processor."""

    def move(flags):
        monkeypatch.setattr(
            processor, "CPUINFO", write(tmp_path, "cpuinfo", f"model\t: 1\nflags\t: {flags}\n")
        )
        processor._description.cache_clear()

    yield move
    processor._description.cache_clear()


@pytest.mark.parametrize(("name", "compiler"), [("a.c", "gcc"), ("m.f90", "gfortran")])
def test_each_processor_gets_its_own_code(tmp_path, move_to, name, compiler):
    """The wrapper stands for a compiler that looks at the machine, as -march=native makes it do."""
    machine = tmp_path / "machine"
    wrapper = write(tmp_path, "cc", f'#!/bin/sh\nexec {tool(compiler)} -DVALUE=$(cat {machine}) -cpp "$@"\n')
    wrapper.chmod(0o755)
    text = "int value = VALUE;" if name == "a.c" else "module m\ninteger :: value = VALUE\nend module\n"
    source = write(tmp_path, name, text)
    for value, flags in [(1, "sse2 avx512f"), (2, "sse2")]:
        move_to(flags)
        machine.write_text(str(value))
        assert value_in(source, compiler=str(wrapper)) == value


@pytest.mark.parametrize("name", ["a.c", "m.f90"])
def test_a_native_build_is_refused_where_an_instruction_is_missing(tmp_path, move_to, name):
    tool("gfortran")
    source = write(tmp_path, name, "int value;" if name == "a.c" else "end\n")
    move_to("sse2 avx512f hypervisor")
    native, portable = (
        processor.assumed_extensions(build([source], BuildOptions(compiler_flags=(flag,))))
        for flag in ("-march=native", "-mtune=native")
    )
    move_to("sse2 avx512f gfni")
    processor.require_extensions(native)
    move_to("sse2")
    processor.require_extensions(portable)
    with pytest.raises(InputError, match="lacks avx512f; name one that all workers have"):
        processor.require_extensions(native)


def test_after_an_edit_no_other_file_is_probed_or_assembled_again(tmp_path, own_cache):
    region = "void {}(void) {{\n#pragma omp parallel\n  puts(__func__);\n}}\n"
    other = write(tmp_path, "other.c", "#include <stdio.h>\n" + region.format("untouched"))

    def objects_after(addition):
        text = f"#include <stdio.h>\n{addition}void untouched(void);\nint main(void) {{ untouched(); }}\n"
        assert run([write(tmp_path, "main.c", text), other], threads=1).text_of(1) == "untouched\n"
        return {each for each in own_cache.glob("builds/*.o") if b"other.c" in each.read_bytes()}

    before = objects_after("")
    assert before and objects_after(region.format("added")) == before
