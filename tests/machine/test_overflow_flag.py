import pytest

from tests.machine.test_against_real_machines import CROSS, PROGRAMS, printed, under_qemu

PROGRAM = PROGRAMS / "overflows.c"


@pytest.mark.parametrize(
    ("compiler", "level", "cpu"), [(None, 0, "z10"), (None, 2, "z10"), (None, 2, "z13"), (CROSS, 2, "z13")]
)
def test_a_checked_subtraction_overflows_as_under_qemu(compiler, level, cpu, tmp_path):
    options = {"compiler": compiler, "optimisation": level, "compiler_flags": (f"-march={cpu}",)}
    assert printed([PROGRAM], tmp_path, target="s390x", **options) == under_qemu(tmp_path, PROGRAM)
