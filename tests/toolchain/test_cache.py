import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from inspector.jobs.build import build, with_assembly
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from inspector.toolchain import cache, process
from tests.oracles import tool
from tests.support import write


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
