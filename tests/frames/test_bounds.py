import json
import random
from pathlib import Path

import pytest

from inspector.analysis.frames.report import CauseKind, Role
from inspector.jobs.report import report as trace_report
from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from tests.frames.support import TARGETS, functions_of, report_of, source
from tests.oracles import SAMPLES, missing, run_tool, tool
from tests.support import run_inspector

PRELUDE = """
#define FRAME(size) volatile char pad[size]; pad[n & 7] = 1
#define F __attribute__((noinline)) int
F deep(int n) { FRAME(5000); return pad[1]; }
F shallow(int n) { FRAME(500); return pad[1]; }
"""


def analysed(folder, text, **settings):
    report = report_of(source(folder, PRELUDE + text), **settings)
    return report, functions_of(report)


def path_names(report, function):
    return [link.function for link in report.path_of(function)]


@pytest.mark.parametrize("target", TARGETS)
def test_a_bound_follows_the_deepest_path_and_a_tail_call_reuses_the_frame(tmp_path, target):
    text = """F middle(int n) { FRAME(1000); return shallow(n) + deep(n) + pad[1]; }
    F leaves(int n) { return middle(shallow(n)); }"""
    report, functions = analysed(tmp_path, text, target=target)
    middle = functions["middle"]
    assert path_names(report, middle) == ["middle", "deep"]
    assert middle.stack_bound == sum(link.size for link in report.path_of(middle))
    assert 6000 < middle.stack_bound < 6400
    assert functions["leaves"].stack_bound == middle.stack_bound
    assert (middle.calls, report.findings) == (("shallow", "deep"), [])


@pytest.mark.parametrize("target", TARGETS)
def test_each_cause_makes_a_bound_at_least_and_is_reported_where_it_arises(tmp_path, target):
    text = """int outside(int); F odd(int);
    F even(int n) { FRAME(100); return n ? odd(n - 1) + pad[1] : deep(n); }
    F odd(int n) { FRAME(100); return even(n - 1) + pad[1]; }
    F grows(int n) { FRAME(n); return pad[1]; }
    F leans(int n) { return outside(n) + 1; }
    F pointer(int (*f)(int)) { return f(1) + 1; }
    F all(int n) { return even(n) + grows(n) + leans(n); }"""
    report, functions = analysed(tmp_path, text, target=target)
    kinds = {name: [cause.kind for cause in function.causes] for name, function in functions.items()}
    assert kinds == {
        "deep": [],
        "shallow": [],
        "even": [CauseKind.RECURSION],
        "odd": [CauseKind.RECURSION],
        "grows": [CauseKind.DYNAMIC],
        "leans": [CauseKind.UNKNOWN_CALLEE],
        "pointer": [CauseKind.INDIRECT],
        "all": [CauseKind.RECURSION, CauseKind.DYNAMIC, CauseKind.UNKNOWN_CALLEE],
    }
    assert (functions["all"].stack_bound, functions["all"].at_least > 5000) == (None, True)
    warned = [finding.locations[0].function for finding in report.findings if finding.severity == "warning"]
    assert warned == ["even", "grows"]
    assert {finding.kind for finding in report.findings} == {"unbounded-stack"}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "taken", ["int (*table[])(int) = {shallow, deep};", "int (*volatile table[2])(int);"]
)
def test_an_indirect_call_reaches_what_has_its_address_taken(tmp_path, target, taken):
    text = f"""{taken} F deepest(int n) {{ FRAME(90000); return pad[1]; }}
    F call(int n) {{ return table[n & 1](n); }}
    F cases(int n) {{
      switch (n) {{ case 0: return shallow(1); case 1: return shallow(7); case 2: return shallow(3) + 1;
      case 3: return shallow(n) * 3; case 4: return 11; case 5: return shallow(9) - 1; }} return 0; }}
    int main(int n, char **words) {{
      {"table[n & 1] = deep;" if "volatile" in taken else ""} return call(n) + 1; }}"""
    report, functions = analysed(tmp_path, text, target=target)
    assert 5000 < functions["main"].stack_bound < 5500
    assert list(report.path_of(functions["main"]))[-1].is_indirect
    assert 500 < functions["cases"].stack_bound < 1000


@pytest.mark.parametrize(
    "settings", [*({"target": target} for target in TARGETS), {"compiler": "gcc"}], ids=str
)
def test_a_task_runs_on_top_of_the_deepest_wait_of_its_region(tmp_path, settings):
    text = """F waits(int n) { FRAME(20000);
    #pragma omp taskwait
      return pad[1]; }
    int main(int n, char **words) {
    #pragma omp parallel
      {
    #pragma omp task
        deep(n);
        waits(n);
      }
    }"""
    report, functions = analysed(tmp_path, text, **settings)
    assert 25000 < functions["main"].stack_bound < 34000
    assert path_names(report, functions["main"])[-1] == "deep"
    assert "waits" in path_names(report, functions["main"])
    assert {function.role for function in report.functions} == {None, Role.MAIN, Role.REGION, Role.TASK}


@pytest.mark.parametrize("target", TARGETS)
def test_an_untied_task_may_run_on_top_of_any_other_so_there_is_no_bound(tmp_path, target):
    text = "int main(int n, char **words) {\n#pragma omp parallel\n#pragma omp task untied\ndeep(n);\n}"
    _, functions = analysed(tmp_path, text, target=target)
    assert CauseKind.UNTIED in {cause.kind for cause in functions["main"].causes}


def test_calls_resolve_across_files_and_a_strong_definition_wins(tmp_path):
    text = "static F own(int n) { FRAME(SIZE); return pad[1]; }\n"
    head = PRELUDE.partition("F deep")[0]
    weak = "__attribute__((weak)) F hook(int n) { return 0; }"
    weak += "int main(int n, char **words) { return hook(n) + own(n); }"
    first = source(tmp_path, head + text.replace("SIZE", "300") + weak, "first.c")
    second = source(
        tmp_path, head + text.replace("SIZE", "7000") + "F hook(int n) { return own(n) + 1; }", "second.c"
    )
    report = report_of(first, second)
    assert path_names(report, functions_of(report)["main"]) == ["main", "hook", "own"]
    assert 7000 < functions_of(report)["main"].stack_bound < 7100


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("linkage", ["", "static"])
def test_replacing_a_weak_alias_leaves_the_functions_other_name(tmp_path, target, linkage):
    head = PRELUDE.partition("F deep")[0]
    first = f"""{linkage} F fallback(int n) {{ FRAME(300); return pad[1]; }}
    int hook(int n) __attribute__((weak, alias("fallback")));
    F by_alias(int n) {{ return hook(n) + 1; }}
    F by_name(int n) {{ return fallback(n) + 1; }}"""
    second = """F hook(int n) { FRAME(7000); return pad[1]; }
    int fallback(int); F from_outside(int n) { return fallback(n) + 1; }"""
    files = source(tmp_path, head + first, "first.c"), source(tmp_path, head + second, "second.c")
    functions = functions_of(report_of(*files, target=target))
    assert 7000 < functions["by_alias"].stack_bound < 7500 and 300 < functions["by_name"].stack_bound < 800
    assert functions["from_outside"].stack_bound == (None if linkage else functions["by_name"].stack_bound)


def test_a_chain_of_thousands_of_calls_needs_no_recursion_of_ours(tmp_path):
    text = "".join(
        f".type f{n},@function\nf{n}: push %rax\ncall f{n + 1}\npop %rax\nret\n" for n in range(5000)
    )
    report = report_of(source(tmp_path, f"{text}.type f5000,@function\nf5000: ret\n", "chain.s"))
    assert functions_of(report)["f0"].stack_bound == 16 * 5000 + 8


def random_program(chance):
    """Functions that call only earlier ones, in every way that a bound must follow."""
    lines = [
        PRELUDE,
        "volatile int sink; int (*volatile chosen)(int) = shallow;",
        "struct big { long a[9]; };",
    ]
    lines.append(
        "F by_value(struct big b, long c, long d, long e, long f, long g, long h, long i)"
        " { return b.a[sink & 7] + i; }"
    )
    names = ["deep", "shallow"]
    for number in range(14):
        callee, other = (f"{chance.choice(names[-4:])}(n + 1)" for _ in range(2))
        body = chance.choice(
            [
                f"sink = {callee} + {other};",
                f"return {callee};",
                "chosen = deep; sink = chosen(n);",
                f"sink = by_value((struct big){{{{n}}}}, 1, 2, 3, 4, 5, 6, {callee});",
                f"_Alignas(256) volatile char aligned[300]; aligned[n & 7] = {callee};",
                f"switch (n % 5) {{ case 0: sink = 3; case 1: sink = {callee}; case 2: sink++;"
                f" case 3: sink--; case 4: return {other}; }}",
                f'_Pragma("omp task") sink = {callee};',
                f'_Pragma("omp task") sink = {callee}; _Pragma("omp taskwait")',
                f'_Pragma("omp taskwait") sink = {callee};',
                f'int sum = 0; _Pragma("omp parallel num_threads(2) reduction(+ : sum)")'
                f" sum += {callee}; sink = sum;",
            ]
        )
        names.append(f"f{number}")
        lines.append(f"F f{number}(int n) {{ FRAME({chance.randrange(8, 9000)}); {body} return pad[1]; }}")
    lines.append(
        'int main(int n, char **words) { _Pragma("omp parallel num_threads(3)") sink = f13(n) + f9(n); }'
    )
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(8))
def test_a_finite_bound_is_never_below_the_measured_peak(tmp_path, seed):
    chance = random.Random(seed)
    settings = [
        {},
        {"target": "s390x"},
        {"compiler": tool("gcc")},
        {"compiler": tool("s390x-linux-gnu-gcc")},
    ][seed % 4]
    settings |= {"optimisation": chance.randrange(3)}
    path = source(tmp_path, random_program(chance))
    functions = functions_of(report_of(path, **settings))
    measured = trace_report(run([path], BuildOptions(**settings), RunOptions(seed=seed)))
    assert measured.program.exit_code == 0
    assert 500 < max(thread.stack_peak for thread in measured.threads) <= functions["main"].stack_bound


def test_the_stack_size_is_held_against_regions_and_threads_but_not_main(tmp_path):
    text = """int main(int n, char **words) { FRAME(900000);
    #pragma omp parallel
      deep(n);
    }"""
    verdicts = {
        size: [(each.kind, each.severity) for each in analysed(tmp_path, text, stack_size=size)[0].findings]
        for size in (4096, 8192, 65536)
    }
    assert verdicts == {4096: [("stack-overflow", "error")], 8192: [("stack-overflow", "warning")], 65536: []}


def command(*arguments):
    return run_inspector("stack", *arguments)


def test_bolts_runtime_explains_its_crashes():
    archive = Path(run_tool("llvm-config-22", "--libdir").stdout.strip(), "libbolt_rt_instr.a")
    if not archive.exists():
        missing("bolt-22")
    result = command(archive, "--stack-size", "20K", "--json")
    printed = json.loads(result.stdout)
    assert sum(function["frame_bytes"] > 10000 for function in printed["functions"]) == 11
    handler = next(each for each in printed["functions"] if each["name"] == "__bolt_instr_indirect_call")
    callees = ("__bolt_instr_indirect_call", "instrumentIndirectCall", "getOrAllocEntry", "allocate")
    assert all(name in link["function"] for name, link in zip(callees, handler["path"], strict=True))
    # Real threads crash with 24 KiB, of which glibc takes about 4, and work with 28.
    assert 20 << 10 < handler["stack_bound"] < 24 << 10
    overflows = [
        each["locations"][0]["function"] for each in printed["findings"] if each["kind"] == "stack-overflow"
    ]
    assert (result.returncode, "__bolt_instr_indirect_call" in overflows) == (1, True)
    assert (
        "instrumentIndirectCall (80) -> SimpleHashTable::getOrAllocEntry (10,336)" in command(archive).stdout
    )


def test_the_command_explains_one_function_and_refuses_an_unknown_one():
    program = SAMPLES / "programs" / "recursion.c"
    result = command(program, "-O1", "--function", "descend")
    assert result.returncode == 0
    assert "no bound: recursion: descend calls descend" in result.stdout
    assert "1,024  variable: pad" in result.stdout
    refused = command(program, "--function", "absent")
    assert (refused.returncode, "there is no function absent" in refused.stderr) == (2, True)


def test_a_chosen_function_gets_its_own_findings_and_no_others(tmp_path):
    text = """int outside(int), other(int); F odd(int);
    F even(int n) { FRAME(100); return n ? odd(n - 1) + pad[1] : 0; }
    F odd(int n) { FRAME(100); return even(n - 1) + pad[1]; }
    F leans(int n) { return outside(n) + 1; }
    int main(int n, char **words) { return even(n) + leans(n) + other(n) + deep(n) + shallow(n); }"""
    path = source(tmp_path, PRELUDE + text)

    def messages(name):
        result = command(path, "--function", name, "--stack-size", "4K", "--json")
        return result.returncode, [finding["message"] for finding in json.loads(result.stdout)["findings"]]

    assert messages("shallow") == (0, [])
    assert messages("leans") == (0, ["Bounds leave out the stack of callees whose code is not here: outside"])
    for name, status, start in (("odd", 0, "odd is recursive"), ("deep", 1, "deep needs")):
        returned, (message,) = messages(name)
        assert (returned, message[: len(start)]) == (status, start)


def test_noinline_takes_a_function_by_the_short_name_that_findings_give(tmp_path):
    text = """namespace { template <int N> int helper(int n) { return n * N; } }
    int caller(int n) { return helper<3>(n); }"""
    report = report_of(source(tmp_path, text, "a.cpp"), noinline=("helper",))
    assert len(functions_of(report)["_Z6calleri"].calls) == 1
