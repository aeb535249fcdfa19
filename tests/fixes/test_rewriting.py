import subprocess

import pytest

from inspector.directives.syntax import parse_directive
from inspector.fixes import outputs
from inspector.fixes.changes import AddClause, DropClause, Govern
from inspector.fixes.patch import Patch
from inspector.fixes.rewriting import edits_for
from inspector.model.location import Location
from inspector.statements.sources import Sources

LONG = "!$omp parallel do private(" + ", ".join(["abcdefgh"] * 4)


def patch_of(name, text, change):
    sources = Sources([], lambda path: text)
    return Patch(edits_for([change(parse_directive("for", Location(name, 1)))], sources), sources)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.c", "#pragma omp for // why\r\n", "#pragma omp for private(t) // why\r\n"),
        ("a.c", "\ufeff# pragma omp for private(i,j)", "\ufeff# pragma omp for private(i,j,t)"),
        (
            "a.c",
            "#pragma omp for \\\r\n  shared(a, t)\r\n",
            "#pragma omp for \\\r\n  shared(a) private(t)\r\n",
        ),
        ("a.c", "#pragma omp for shared(t, \\\n a)\n", "#pragma omp for shared( \\\n a) private(t)\n"),
        (
            "a.c",
            "#pragma omp for firstprivate(x) shared(t)\n",
            "#pragma omp for firstprivate(x) private(t)\n",
        ),
        ("a.f90", "!$OMP DO & ! why\n!$OMP& SHARED(A)\n", "!$OMP DO & ! why\n!$OMP& SHARED(A) PRIVATE(t)\n"),
        ("a.f90", f" !$omp do if({'x' * 115})\n", f" !$omp do if({'x' * 115}) &\n !$omp& private(t)\n"),
        ("a.f", "c$omp do\nc$omp& private(i)\n", "c$omp do\nc$omp& private(i, t)\n"),
        ("a.f", f"{LONG}, abcde)\r\n", f"{LONG}, abcde)\r\n!$omp& private(t)\r\n"),
    ],
)
def test_a_new_clause_keeps_the_layout(name, before, after):
    assert patch_of(name, before, lambda each: AddClause(each, "private", "t")).after[name] == after


def test_the_last_clause_takes_its_continuation_along():
    patch = patch_of(
        "a.c", "#pragma omp for \\\n  nowait\nfor (;;);", lambda each: DropClause(each, "nowait")
    )
    assert patch.after["a.c"] == "#pragma omp for\nfor (;;);"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "a.c",
            " #pragma omp for\n if (c) s++;\n",
            " #pragma omp for\n if (c)\n #pragma omp atomic\n   s++;\n",
        ),
        (
            "a.F90",
            "!$OMP DO\nIF (c) s = s + 1\n",
            "!$OMP DO\nIF (c) THEN\n!$OMP ATOMIC\n  s = s + 1\nEND IF\n",
        ),
        ("a.f", "c$omp do\n   10 s = s + 1\n", "c$omp do\nc$omp atomic\n   10 s = s + 1\n"),
    ],
)
def test_a_new_directive_is_spelt_like_its_neighbours(name, before, after):
    update = Sources([], lambda path: before).code(name).statements[-1]
    assert (
        patch_of(name, before, lambda _: Govern(name, update.start, update.end, "atomic")).after[name]
        == after
    )


def test_patch_makes_the_same_bytes_as_apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "my loop.c").write_bytes(old := b"#pragma omp for\r\n// caf\xe9\x0c\r\nfor (;;);")
    sources = Sources([])
    change = AddClause(parse_directive("for", Location(str(path), 1)), "private", "t")
    patch, new = Patch(edits_for([change], sources), sources), old.replace(b"omp for", b"omp for private(t)")
    subprocess.run(["patch", "-p1"], input=bytes(patch), check=True)
    assert path.read_bytes() == new
    patch.undo()
    assert path.read_bytes() == old


@pytest.mark.parametrize(
    ("output", "is_same"),
    [
        ("threads 4 sum 0.30000000000000004 residual 0 count 100 in 0.25 s", True),
        ("threads 4 sum 0.3 residual 1.2D-15 count 100 in 9 s", True),
        ("threads 3 sum 0.3 residual 0 count 100 in 0.5 s", False),
        ("threads 4 sum 0.3001 residual 0 count 100 in 0.5 s", False),
        ("threads 4 sum 0.3 residual 0 count 99 in 0.5 s", False),
        ("threads 4 sum nan residual 0 count 100 in 0.5 s", False),
        ("threads 4 sum 0.3 residual 0 count 100 in 0.5 s\nmore", False),
    ],
)
def test_output_may_differ_only_by_rounding_times_and_the_team(output, is_same):
    alone = "threads 1 sum 0.3 residual 0 count 100 in 0.5 s"
    timed = outputs.timed_tokens(alone, alone.replace("0.5", "61.7"))
    assert any(outputs.differences(alone, output, [4], timed, outputs.DOUBLE)) != is_same


def test_addresses_and_the_load_may_differ_but_no_checksum():
    alone = "at 0x7f3cf8001af0 sum 0x7f3cf8001af01234\nLoad Avg = 8.66;7.97"
    moved = "at 0x55e7e8001b00 sum 0x7f3cf8001af01234\nLoad Avg = 9.14;8.02"
    assert not any(outputs.differences(alone, moved, [4], (), outputs.DOUBLE))
    assert any(outputs.differences(alone, alone.replace("1234", "1235"), [4], (), outputs.DOUBLE))
