"""Code for z14, z15 and z16."""

from fractions import Fraction
from random import Random

import pytest

from inspector import check, run
from inspector.machine.s390x import quad
from inspector.machine.s390x.decoding import disassembled
from inspector.machine.s390x.later.expansion import encodings
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from tests.machine import later_instructions
from tests.machine.test_against_real_machines import CROSS, PROGRAMS, printed, under_qemu
from tests.oracles import run_tool

LATER = PROGRAMS / "later.c"
CLANG = ("clang-22", "--target=s390x-linux-gnu")


@pytest.mark.parametrize(("compiler", "cpu"), [(None, "z14"), (None, "z16"), (CROSS, "arch13")])
def test_source_prints_what_it_prints_under_qemu(compiler, cpu, tmp_path):
    flags = (f"-march={cpu}", "-fwrapv", "-fno-math-errno")
    run_tool(*([compiler] if compiler else CLANG), "-O3", *flags, "-c", LATER, cwd=tmp_path)
    ours = printed([LATER], tmp_path, target="s390x", compiler=compiler, optimisation=3, compiler_flags=flags)
    assert ours == under_qemu(tmp_path, tmp_path / "later.o")


def test_an_object_prints_what_it_prints_under_qemu(tmp_path):
    run_tool(*CLANG, "-O2", "-march=z15", "-ffast-math", "-fwrapv", "-c", LATER, cwd=tmp_path)
    assert printed([tmp_path / "later.o"], tmp_path) == under_qemu(tmp_path, tmp_path / "later.o")


def test_the_rightmost_bytes_of_a_vector_are_loaded_and_stored(tmp_path):
    lines = printed([PROGRAMS / "beyond_qemu.c"], tmp_path, target="s390x", compiler_flags=("-march=z14",))
    whole = "0123456789abcdef 0123456789abcdef."
    assert lines.splitlines() == ["-------------012 def..............", whole, whole, ".34."]


@pytest.mark.parametrize(
    "body", ["return x * *p;", '__asm__("msgc %0, 0(%1)" : "+d"(x) : "a"(p) : "cc"); return x;']
)
def test_a_fault_in_a_later_instruction_is_at_its_line(body, tmp_path):
    source = tmp_path / "fault.c"
    source.write_text(
        f"short *volatile nowhere;\nlong x = 3;\nint main(void) {{ short *p = nowhere;\n{body}\n}}\n"
    )
    options = BuildOptions(target="s390x", compiler_flags=("-march=z14",))
    (crash,) = run([source], options).findings
    assert (crash.kind, crash.locations[0].line) == ("crash", 4)


@pytest.mark.parametrize(
    ("instruction", "facility"),
    [("adtr %f0,%f0,%f0", "decimal floating point"), ("vclfnh %v0,%v0,2,0", "neural-network assist")],
)
def test_a_lacking_facility_is_named(instruction, facility, tmp_path):
    source = tmp_path / "lacking.c"
    source.write_text(f'int main(void) {{ __asm__("{instruction}"); }}')
    with pytest.raises(InputError, match=f"{instruction.split()[0]} .*has no {facility}"):
        run([source], BuildOptions(target="s390x", compiler_flags=("-march=z16",)))


def test_a_race_is_found_in_vector_code(tmp_path):
    source = tmp_path / "race.c"
    source.write_text(
        "float a[513];\nint main(void) {\n#pragma omp parallel for\n"
        "for (int i = 0; i < 512; i++) a[i] = a[i + 1] * i + 1;\n}\n"
    )
    found = check([source], BuildOptions(target="s390x", compiler_flags=("-march=z16",))).findings
    assert [(finding.kind, finding.locations[0].line) for finding in found] == [("data-race", 4)]


def test_each_is_disassembled_to_what_assembles_to_it_again():
    codes = encodings(
        [text.rpartition("%r0\n")[2].partition("\n")[0] for text in later_instructions.texts(2)]
    )
    assert encodings([" ".join(disassembled(code)) for code in codes]) == codes


def test_a_fused_quad_is_the_nearest_number_also_where_it_cancels():
    def value(bits):
        exponent, fraction = divmod(bits % quad.SIGN, 1 << 112)
        magnitude = (fraction + (bool(exponent) << 112)) * Fraction(2) ** (max(exponent, 1) - 16383 - 112)
        return -magnitude if bits & quad.SIGN else magnitude

    random = Random(3)
    for exponent in (0x3FFF, 0x2030, 0x2000) * 10:
        left, right = (exponent << 112 | random.getrandbits(112) for _ in range(2))
        addend = quad.multiply_add(left, right, 0)[0] + random.randrange(1, 3) | quad.SIGN
        result, _ = quad.multiply_add(left, right, addend)
        exact = value(left) * value(right) + value(addend)
        assert all(abs(value(result) - exact) <= abs(value(result + step) - exact) for step in (-1, 1))


def test_jumps_through_inline_expolines_arrive(tmp_path):
    flags = ("-march=z14", "-fwrapv", "-mindirect-branch-jump=thunk-inline", "-mfunction-return=thunk")
    ours = printed([LATER], tmp_path, target="s390x", compiler=CROSS, compiler_flags=flags)
    assert ours == under_qemu(tmp_path, "-O2", *flags, LATER)


def test_probes_keep_off_a_vector_that_gcc_holds_across_a_call(tmp_path):
    names = [f"x{number}" for number in range(32)]
    source = tmp_path / "held.c"
    source.write_text(
        "#include <stdio.h>\ntypedef long two __attribute__((vector_size(16)));\nvolatile two in = {1, 2};\n"
        "static __attribute__((noinline)) void step(void) { for (int i = 0; i < 3; i++) in += 1; }\n"
        f"int main(void) {{ two {', '.join(f'{name} = in' for name in names)}; step();\n"
        f'two sum = {" + ".join(f"({name} ^ in)" for name in names)}; printf("%ld %ld", sum[0], sum[1]); }}'
    )
    ours = printed([source], tmp_path, target="s390x", compiler=CROSS, compiler_flags=("-march=z14",))
    assert ours == f"{32 * (1 ^ 4)} {32 * (2 ^ 5)}"
