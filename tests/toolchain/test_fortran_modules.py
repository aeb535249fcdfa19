"""A module that an earlier build left behind never stands in for the source that is given."""

import pytest

from inspector.jobs.build import build
from inspector.model.options import BuildOptions
from tests.oracles import run_tool
from tests.support import write

MODULE = "module {}\ninteger, parameter :: {} = {}\nend module\n"
USER = "module user\nuse m\nuse outside\ninclude 'k.inc'\ninteger :: w = n + far + k\nend module\n"


@pytest.mark.parametrize("place", [".", "src", "inc"])
def test_the_source_wins_over_a_stale_module(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "inc/k.inc", "integer, parameter :: k = 3\n")
    user = write(tmp_path, "src/user.f90", USER)
    old = write(tmp_path, "src/m.f90", MODULE.format("m", "n", 100))
    outside = write(tmp_path, "outside.f90", MODULE.format("outside", "far", 20))
    run_tool("gfortran", "-c", old, outside, cwd=tmp_path / place)
    stale = (tmp_path / place / "m.mod").read_bytes()
    new = write(tmp_path, "src/m.f90", MODULE.format("m", "n", 700))
    assembly = build([user, new], BuildOptions(compiler_flags=("-I", "inc"))).units[0].assembly
    assert ".long\t723" in assembly
    assert f'.string\t"{tmp_path}"' in assembly  # the folder that debug information names
    assert (tmp_path / place / "m.mod").read_bytes() == stale
