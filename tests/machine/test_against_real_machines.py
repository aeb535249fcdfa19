"""Probed code computes what the same code computes on a real CPU, or under qemu."""

import re
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest

from inspector.jobs.report import report
from inspector.jobs.run import run
from inspector.machine.s390x import quad
from inspector.machine.s390x.later.expansion import encodings, expansion
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions, RunOptions
from tests.machine import instruction_samples, later_instructions
from tests.oracles import SAMPLES, run_tool

PROGRAMS = Path(__file__).parent / "programs"
MIXTURE = PROGRAMS / "mixture.c"
CROSS = "s390x-linux-gnu-gcc"


def under_qemu(folder, *arguments):
    run_tool(CROSS, "-static", *arguments, "-lm", "-o", folder / "real")
    return run_tool("qemu-s390x", folder / "real", cwd=folder).stdout


def printed(paths, folder, seed=0, **options):
    trace = run(paths, BuildOptions(**options), RunOptions(folder=str(folder), seed=seed))
    assert trace.findings == []
    return trace.text_of(1)


def unlike_qemu(samples, folder, for_qemu=None):
    paths = [PROGRAMS / "instruction_harness.c", folder / "samples.s"]
    paths[1].write_text(instruction_samples.assembly(samples))
    ours = printed(paths, folder, target="s390x").split()
    paths[1].write_text(instruction_samples.assembly(for_qemu or samples))
    theirs = under_qemu(folder, "-O2", *paths).split()
    return [text for (_, text), our, their in zip(samples, ours, theirs, strict=True) if our != their]


@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize("level", [0, 1, 3])
def test_native_code_is_undisturbed(compiler, level, tmp_path):
    run_tool("gcc", MIXTURE, "-lm", "-o", tmp_path / "real")
    real = run_tool(tmp_path / "real", cwd=tmp_path).stdout
    flags = ("-march=native", "-ffp-contract=off") if level == 3 else ()
    assert (
        printed([MIXTURE], tmp_path, level, compiler=compiler, optimisation=level, compiler_flags=flags)
        == real
    )


@pytest.mark.parametrize(
    ("compiler", "level", "cpu"), [(None, 0, "z10"), (None, 2, "z196"), (None, 3, "z13"), (CROSS, 2, "z13")]
)
def test_s390x_code_prints_what_it_prints_under_qemu(compiler, level, cpu, tmp_path):
    options = {"compiler": compiler, "optimisation": level, "compiler_flags": (f"-march={cpu}",)}
    assert printed([MIXTURE], tmp_path, target="s390x", **options) == under_qemu(tmp_path, MIXTURE)


def test_s390x_system_calls_do_what_they_do_under_qemu(tmp_path):
    program = PROGRAMS / "system_calls.c"
    assert printed([program], tmp_path, target="s390x") == under_qemu(tmp_path, program)


def test_each_instruction_that_compilers_emit_does_what_it_does_under_qemu(tmp_path):
    libraries = [
        run_tool(CROSS, f"-print-file-name={name}").stdout.strip() for name in ("libc.so.6", "libm.so.6")
    ]
    run_tool(
        "clang-22",
        "--target=s390x-linux-gnu",
        "-march=z13",
        "-O3",
        "-c",
        MIXTURE,
        PROGRAMS / "high_words.s",
        cwd=tmp_path,
    )
    samples = instruction_samples.collect([*libraries, *tmp_path.glob("*.o")], per_mnemonic=4)
    assert len(samples) > 1000
    assert unlike_qemu([(instruction_samples.as_bytes(code), text) for code, text in samples], tmp_path) == []


def test_each_instruction_of_z14_and_z15_does_what_it_does_under_qemu(tmp_path):
    texts = later_instructions.texts(per_mnemonic=2)
    in_place = [(text, text) for text in texts]
    with_no_use_for_the_condition = [(f"{text}\ncr %r0,%r1", text) for text in texts if text[0] == "m"]
    by_trampolines = [(f"#APP\n{text}\n#NO_APP", text) for text in texts[1::2]]
    assert unlike_qemu([*in_place, *with_no_use_for_the_condition, *by_trampolines], tmp_path) == []


def test_they_do_so_too_where_a_unit_has_spare_vector_registers(tmp_path):
    texts = later_instructions.texts(per_mnemonic=1)  # which name only %v0 to %v3
    firsts = [text.partition("\n")[0] for text in texts]
    ours, theirs, clear = [], [], "\nvzero %v16\nvzero %v17\nvzero %v18"
    for number, (text, first, code) in enumerate(zip(texts, firsts, encodings(firsts), strict=True)):
        if expanded := expansion(code, f".Lspare{number}", True, (16, 17, 18)):
            ours.append((f"#APP\n{text.replace(first, expanded, 1)}{clear}\n#NO_APP", text))
            theirs.append((text + clear, text))
    assert len(ours) > 150
    assert unlike_qemu(ours, tmp_path, theirs) == []


def test_call_counts_equal_gprofs(tmp_path):
    source = tmp_path / "calls.c"
    source.write_text((SAMPLES / "programs" / "calls.c").read_text().replace("60000000", "6"))
    under_qemu(tmp_path, "-pg", source)
    table = run_tool("s390x-linux-gnu-gprof", "-b", "-q", tmp_path / "real", tmp_path / "gmon.out").stdout
    rows = re.findall(r"^\[\d+\](?: +[\d.]+){3} +(\d+)(?:\+(\d+))? +(\w+)", table, re.MULTILINE)
    theirs = {name: int(outer) + int(recursive or 0) for outer, recursive, name in rows}
    ours = report(run([source], BuildOptions(target="s390x", mcount=True, optimisation=0))).functions
    assert len(theirs) >= 6
    assert {function.name: function.calls for function in ours} == theirs


@pytest.mark.parametrize(("cpu", "body", "name"), [("arch15", "__builtin_ctzl(a)", "ctzg")])
def test_code_for_a_newer_cpu_names_the_instruction_and_the_cure(cpu, body, name, tmp_path):
    source = tmp_path / "new.c"
    source.write_text(f"volatile long x = 3, y = 5;\nint main(void) {{ long a = x, b = y; x = {body}; }}\n")
    with pytest.raises(InputError, match=rf"new.c:2.*instruction {name} .*-march=z16"):
        run([source], BuildOptions(target="s390x", compiler_flags=(f"-march={cpu}",)))


def test_probes_leave_the_jumps_of_a_huge_s390x_function_in_range(tmp_path):
    loops = "".join(f"for (int i = 0; i < n; i++) total += {number};\n" for number in range(900))
    source = tmp_path / "huge.c"
    main = f'int main(void) {{ for (int j = 0; j < n; j++) {{ {loops} }} printf("%d", total); }}'
    source.write_text(f"#include <stdio.h>\nvolatile int total, n = 2;\n{main}")
    assert printed([source], tmp_path, target="s390x", optimisation=0) == str(4 * sum(range(900)))


def test_a_quad_square_root_is_the_nearest_number():
    def value(bits):
        exponent, fraction = divmod(bits, 1 << 112)
        return (fraction + (bool(exponent) << 112)) * Fraction(2) ** (max(exponent, 1) - 16383 - 112)

    random = Random(3)
    for bits in (
        1,
        0x3FFF << 112,
        (0x4001 << 112) - 1,
        *(random.randrange(0x7FFF << 112) for _ in range(50)),
    ):
        below, root, above = (value(quad.square_root(bits)[0] + step) for step in (-1, 0, 1))
        assert ((below + root) / 2) ** 2 < value(bits) < ((root + above) / 2) ** 2
