"""Every job takes paths or a build, and options as keywords. No call is wrong in silence."""

import ast
import json
import re
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import inspector
from inspector.resource_files import resource_path

RACE = resource_path("examples", "race.c")
FORMS = {
    "text": lambda: str(RACE),
    "path": lambda: RACE,
    "list": lambda: [RACE],
    "build": lambda: inspector.build(RACE),
    "build for exploring": lambda: inspector.build_for_exploring(RACE),
}


def kinds(result):
    return {finding.kind for finding in inspector.findings(result) if finding.severity == "error"}


@pytest.mark.parametrize("form", FORMS)
def test_every_job_takes_every_form_of_a_program(form):
    program = FORMS[form]()
    for result in (inspector.check(program), inspector.explore(program, schedules=2)):
        assert (inspector.verdict(result), kinds(result)) == ("errors", {"data-race"})
    assert inspector.run(program).text_of(1).startswith("the letter e")
    assert inspector.stack(program).functions == inspector.stack([RACE]).functions
    assert [each.name for each in inspector.prologue(program, function="main").functions] == ["main"]


def test_keywords_override_options_and_a_builds_own(tmp_path):
    source = tmp_path / "echo.c"
    source.write_text('#include <stdio.h>\nint main(int c, char **v) { printf("%d %s", N, v[c - 1]); }')
    options = inspector.BuildOptions(defines=("N=1",)), inspector.RunOptions(arguments=("a",))
    assert inspector.run(source, *options).text_of(1) == "1 a"
    assert inspector.run(source, *options, defines=["N=2"], arguments=[Path("b")]).text_of(1) == "2 b"
    built = inspector.build(source, defines=["N=3"])
    assert inspector.check(built, arguments=["c"]).text_of(1) == "3 c"
    assert inspector.explore(built, schedules=1, defines=["N=4"], arguments=["d"]).trials[0].stdout == "4 d"
    assert inspector.run(RACE, stack_size="1M").threads[1].stack_limit == 1 << 20


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: inspector.run(RACE, thread=4), "did you mean threads"),
        (lambda: inspector.build(RACE, threads=4), "a job that runs nothing"),
        (lambda: inspector.run(RACE, threads=0), "threads must be from 1"),
        (lambda: inspector.run(RACE, optimisation=7), "optimisation must be from 0 to 3"),
        (lambda: inspector.run(RACE, defines="N=1"), "defines"),
        (lambda: inspector.run(RACE, inspector.RunOptions()), "expected BuildOptions"),
        (lambda: inspector.explore(RACE, inspector.BuildOptions()), "expected RunOptions"),
        (lambda: inspector.explore(RACE, schedules=0), "at least 1"),
        (lambda: inspector.explore(RACE, team_sizes=[0]), "at least 1"),
        (lambda: inspector.stack(RACE, stack_size=-1), "stack_size must be"),
        (lambda: inspector.call_stack(inspector.run(RACE), -1, 0), "no thread -1"),
        (lambda: inspector.verdict(inspector.build(RACE)), "only a trace or a campaign"),
    ],
)
def test_a_senseless_call_is_refused(call, message):
    with pytest.raises(inspector.InputError, match=message):
        call()


def test_a_build_whose_source_has_changed_is_not_passed_off_as_checked(tmp_path):
    source = Path(shutil.copy(RACE, tmp_path))
    built = inspector.build(source)
    source.write_text("int main(void) {}")
    with pytest.raises(inspector.InputError, match="has changed"):
        inspector.check(built)


def test_a_saved_build_is_read_without_the_compiler_that_it_names(tmp_path):
    compiler, mark = tmp_path / "clang", tmp_path / "called"
    trace = inspector.run(RACE)
    compiler.write_text(f"#!/bin/sh\ntouch {mark}\n")
    compiler.chmod(0o755)
    trace.build = replace(trace.build, options=inspector.BuildOptions(compiler=str(compiler)))
    inspector.save(trace, tmp_path / "run.irtrace")
    saved = inspector.open(tmp_path / "run.irtrace").build
    assert inspector.stack(saved).functions and inspector.prologue(saved).functions
    with pytest.raises(inspector.InputError, match="saved trace"):
        inspector.check(saved)
    assert not mark.exists()


def test_a_traces_findings_include_the_analyses(tmp_path):
    trace = inspector.run(resource_path("examples", "imbalance.c"))
    assert [finding.kind for finding in trace.findings] == ["load-imbalance"]
    assert trace.findings == inspector.findings(trace)
    inspector.save_sarif(trace, tmp_path / "run.sarif")
    assert (
        json.loads((tmp_path / "run.sarif").read_text())["runs"][0]["results"][0]["ruleId"]
        == "load-imbalance"
    )


def test_every_result_is_exported_and_reads_well():
    trace, built, campaign = (
        inspector.check(RACE),
        inspector.build(RACE),
        inspector.explore(RACE, schedules=2),
    )
    stack, prologues, report = inspector.stack(RACE), inspector.prologue(RACE), inspector.report(trace)
    middle = trace.end_time // 2
    results = [
        *(trace, trace.outcome, trace.findings[0], trace.findings[0].evidence[0], inspector.verdict(trace)),
        *(built, built.units[0], built.units[0].stages[0], built.directives[0]),
        *(campaign, campaign.trials[0], campaign.sightings()[0]),
        *(stack, stack.functions[0], prologues, prologues.functions[0], report, report.summary),
        *(inspector.state_at(trace, middle), inspector.call_stack(trace, 0, middle)[0]),
        *(inspector.barrier_costs(trace)[0], inspector.coverage(inspector.run(RACE))[0]),
    ]
    for result in results:
        assert getattr(inspector, type(result).__name__) is type(result)
        assert len(repr(result)) < 700 and not re.search(r"object at 0x|array\(", repr(result))


def test_type_checkers_and_scripts_see_the_same_names():
    stub = ast.parse(Path(inspector.__file__ + "i").read_text())
    assert set(ast.literal_eval(stub.body[-1].value)) == set(inspector.__all__)
    assert all(getattr(inspector, name) for name in inspector.__all__)


def test_progress_is_always_given_a_fraction_or_none(tmp_path):
    source, told = tmp_path / "new.c", []
    source.write_text(f"// {tmp_path}, so that it is not cached\n{RACE.read_text()}")

    def progress(activity, fraction):
        told.append(activity)

    for job in (inspector.build, inspector.stack, inspector.prologue, inspector.run, inspector.check):
        told.clear()
        job(source, progress=progress)
        assert told
