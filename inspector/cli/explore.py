"""`inspector explore`: checks a program under many schedules and team sizes."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from inspector.cli.options import add_build_options, add_run_options, build_options, positive, run_options
from inspector.cli.output import (
    add_json_option,
    exit_status,
    print_findings,
    print_json,
    print_text,
    show_progress,
)

if TYPE_CHECKING:
    from inspector.jobs.campaign import Campaign


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="source, IR, assembly or objects")
    add_build_options(parser)
    add_run_options(parser)
    add = parser.add_argument_group("campaign").add_argument
    add(
        "--schedules",
        type=positive,
        metavar="N",
        help="default: 24, or fewer of a program that takes seconds",
    )
    add("--team-sizes", type=team_sizes, default=(), metavar="N,N...", help="try only these")
    add("--scheduler", metavar="ADDRESS", help="hand the schedules to this Dask scheduler")
    parser.add_argument("--sarif", type=Path, metavar="OUT.sarif", help="also write the findings as SARIF")
    add_json_option(parser)
    parser.epilog = "Arguments for the program follow `--`."


def team_sizes(text: str) -> list[int]:
    return [positive(size) for size in text.split(",")]


def execute(arguments: Namespace) -> int:
    from inspector.cli.run import check_destination
    from inspector.jobs.explore import build_for_exploring, dask_workers, explore
    from inspector.jobs.sarif import write_sarif

    if arguments.sarif:
        check_destination(arguments.sarif, arguments.files)
    plan = run_options(arguments), arguments.schedules, arguments.team_sizes
    with dask_workers(arguments.scheduler) if arguments.scheduler else nullcontext() as workers:
        try:
            program = build_for_exploring(arguments.files, build_options(arguments), show_progress)
            campaign = explore(program, *plan, workers, progress=show_progress)
        finally:
            show_progress("")
    findings = campaign.findings()
    if arguments.sarif:
        write_sarif(findings, arguments.sarif)
    if arguments.json:
        print_json(_report(campaign))
    else:
        print_findings(findings)
        sizes = ", ".join(map(str, sorted({trial.schedule.team_size for trial in campaign.trials})))
        print_text(f"Schedules: {len(campaign.trials):,}. Team sizes: {sizes}. Findings: {len(findings):,}.")
    return exit_status(findings)


def _report(campaign: "Campaign") -> dict[str, Any]:
    trials = sorted(campaign.trials, key=lambda trial: trial.schedule)
    return {
        "findings": [
            {**asdict(sighting.finding), **asdict(sighting.schedule), "schedules": sighting.schedules}
            for sighting in campaign.sightings()
        ],
        "program": {"exit_code": trials[0].exit_code, "stdout": trials[0].stdout},
        "schedules": [
            {**asdict(t.schedule), "ending": t.ending, "exit_code": t.exit_code, "findings": len(t.findings)}
            for t in trials
        ],
        "summary": {
            "schedules": len(trials),
            "events": sum(trial.events for trial in trials),
            "engine_seconds": sum(trial.engine_seconds for trial in trials),
        },
    }
