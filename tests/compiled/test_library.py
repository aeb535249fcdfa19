"""Where machine code comes from: the package, the cache, or the compiler."""

import importlib.metadata
import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType

import pytest

from inspector.compiled import IS_JIT_DISABLED, library

pytestmark = pytest.mark.skipif(IS_JIT_DISABLED, reason="nothing is compiled")

CALLER = """
import helper
from inspector.compiled.functions import compiled
from settings import DEFAULT, Scale

@compiled
def answer(extra: int = DEFAULT) -> int:
    return helper.base() * Scale.UNIT + extra
"""
HELPER = """
from inspector.compiled.functions import compiled
from settings import BASE

@compiled
def base() -> int:
    return BASE
"""
SETTINGS = "import enum\nBASE, DEFAULT = {}, {}\nScale = enum.IntEnum('Scale', dict(UNIT={}))"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports and loads as a new process would. Gives the result, and whether it had to compile."""
    monkeypatch.setenv("INSPECTOR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(library, "PREBUILT", tmp_path / "prebuilt")

    def imported(name, text) -> ModuleType:
        path = tmp_path / str(len([*tmp_path.iterdir()])) / f"{name}.py"  # the place must not matter
        path.parent.mkdir()
        path.write_text(text)
        spec = spec_from_file_location(name, path)
        monkeypatch.setitem(sys.modules, name, module := module_from_spec(spec))
        spec.loader.exec_module(module)
        return module

    def run(numbers=(4, 2, 10), helper=HELPER, prebuild=False):
        for table in (library.COMPILED, library.INTERPRETED):
            for face in [each for each in table if each.__module__ in ("helper", "caller")]:
                del table[face]
        imported("settings", SETTINGS.format(*numbers))
        imported("helper", helper)
        answer, activities = imported("caller", CALLER).answer, []
        if prebuild:
            library.prebuild({"sample": [answer]})
        library.load("sample", [answer], lambda *report: activities.append(report))
        return answer(), bool(activities)

    return run


def test_all_that_the_code_depends_on_is_in_its_key(start):
    assert [start(), start()] == [(42, True), (42, False)]
    assert [start(numbers)[0] for numbers in ((5, 2, 10), (4, 3, 10), (4, 2, 100))] == [52, 43, 402]
    assert start(helper=HELPER.replace("return BASE", "return -BASE")) == (-38, True)


@pytest.mark.parametrize("package", ["numba", "llvmlite"])
def test_another_version_of_a_tool_compiles_again(start, monkeypatch, package):
    start()
    version = importlib.metadata.version
    monkeypatch.setattr(importlib.metadata, "version", lambda name: version(name) + "1" * (name == package))
    assert start() == (42, True)


def test_a_damaged_entry_is_compiled_again(start, tmp_path):
    start()
    (entry,) = tmp_path.glob("cache/builds/*.so")
    damaged = entry.read_bytes()[:1000]
    entry.unlink()  # it is mapped
    entry.write_bytes(damaged)
    assert start() == (42, True)


def test_prebuilt_code_serves_until_a_source_changes(start, tmp_path):
    assert [start(prebuild=True), start()] == [(42, False)] * 2
    assert not (tmp_path / "cache").exists()
    assert start((5, 2, 10)) == (52, True)
    assert start((6, 2, 10), prebuild=True) == (62, False)
    assert len([*library.PREBUILT.iterdir()]) == 1
