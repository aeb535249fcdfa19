"""`inspector passes`: each pass that changed a function, with its diff."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from inspector.analysis.pipeline.result import FunctionHistory, PassStage
from inspector.cli.collector import without_collecting
from inspector.cli.options import add_build_options, build_options
from inspector.cli.output import exit_status, print_findings, print_json, print_text, show_progress
from inspector.ir.names import demangle
from inspector.jobs.passes import pipeline
from inspector.model.location import Location
from inspector.model.remark import Remark


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="C, C++, Fortran for flang, IR or bitcode")
    parser.add_argument("--function", metavar="NAME", help="only this one; mangled or not")
    parser.add_argument("--brief", action="store_true", help="leave out the diffs")
    parser.add_argument(
        "--origins", action="store_true", help="show the last IR and the assembly, with the pass of each line"
    )
    add_build_options(parser)


def execute(arguments: Namespace) -> int:
    with without_collecting():
        result = pipeline(arguments.files, build_options(arguments), arguments.function, show_progress)
    show_progress("")
    if arguments.json:
        stages = [_stage_json(stage, arguments.brief) for stage in result.stages]
        functions = [_function_json(each) for each in result.functions]
        print_json(
            {"stages": stages, "functions": functions, "remarks": result.remarks, "findings": result.findings}
        )
        return exit_status(result.findings)
    for function in result.functions:
        print_text("\n".join(_summary(function)) + "\n")
        if arguments.origins:
            print_text("\n".join(_origins(function)))
        elif not arguments.brief:
            for number, stage in enumerate(function.stages, 1):
                print_text(f"=== {number}. {stage.title}\n{stage.diff}\n")
    if not result.functions:
        print_text("There are no functions.")
    print_findings(result.findings)
    return exit_status(result.findings)


def _summary(function: FunctionHistory) -> Iterator[str]:
    yield f"{demangle(function.name)}, for {function.triple}"
    yield f"{'':>4}{'lines':>14}{'frame':>20}  pass"
    for number, stage in enumerate(function.stages, 1):
        frame = f"{stage.frame_text} ({stage.frame_change:+,})" if stage.frame_change else ""
        if number in (1, len(function.stages)):
            frame = frame or stage.frame_text
        yield f"{number:>4}{f'+{stage.added} -{stage.removed}':>14}{frame:>20}  {stage.title}"
        yield from (f"{'':>42}{each}" for each in stage.inlinings if each.frame_bytes)
    yield from function.notes
    yield from dict.fromkeys(map(_remark_text, function.remarks))  # an unrolled line has many alike


def _remark_text(remark: Remark) -> str:
    place = f"{Location(remark.file, remark.line)}: " if remark.line else ""
    return f"{place}{remark.action}: {remark.reason} [{remark.pass_name}]"


def _origins(function: FunctionHistory) -> Iterator[str]:
    for stage in function.results:
        yield f"=== {stage.form} after {stage.title}"
        for line in stage.lines:
            origin = (
                f"{line.origin + 1}. {function.brought_in_by(line).short_name}" if line.is_instruction else ""
            )
            yield f"{origin:<32} {line.text}"
        yield ""


def _stage_json(stage: PassStage, is_brief: bool) -> dict[str, object]:
    fields = ("function", "loop", "form", "added", "removed", "frame_bytes", "frame_change", "is_dynamic")
    names = (*fields, "inlinings", *(() if is_brief else ("diff",)))
    return {"pass": stage.pass_name, **{name: getattr(stage, name) for name in names}}


def _function_json(function: FunctionHistory) -> dict[str, object]:
    code = {
        stage.form.name.lower(): [
            {
                "text": line.text,
                "pass": function.brought_in_by(line).pass_name,
                "file": line.file,
                "line": line.line,
            }
            for line in stage.lines
        ]
        for stage in function.results
    }
    return {
        "name": function.name,
        "file": function.file,
        "triple": function.triple,
        "notes": function.notes,
        **code,
    }
