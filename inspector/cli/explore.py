"""`inspector explore`: checks a program under many schedules and team sizes."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from inspector.cli.destination import check_result_destination
from inspector.cli.options import add_program, build_options, command_words, positive, run_options
from inspector.cli.output import (
    EXIT_STATUS,
    also_as_sarif,
    print_findings,
    print_json,
    print_text,
    print_verdict,
    show_progress,
)
from inspector.cli.stopping import cancelled_by_signals

if TYPE_CHECKING:
    from inspector.analysis.campaign import Campaign


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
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


def team_sizes(text: str) -> list[int]:
    return [positive(size) for size in text.split(",")]


def execute(arguments: Namespace) -> int:
    from inspector.engine.process import own_settings
    from inspector.jobs.explore import build_for_exploring, dask_workers, explore

    if arguments.sarif:
        check_result_destination(arguments.sarif, [*arguments.files, arguments.stdin])
    options = replace(run_options(arguments), environment=own_settings())  # before Dask is loaded
    built_with, words = build_options(arguments), command_words(arguments)
    if words:
        options = replace(options, arguments=())
    plan = options, arguments.schedules, arguments.team_sizes
    cluster = dask_workers(arguments.scheduler) if arguments.scheduler else nullcontext()
    with cluster as workers, cancelled_by_signals(show_progress) as progress:
        try:
            if words:
                campaign = explore(
                    (), *plan, workers, progress=progress, build_options=built_with, command=words
                )
            else:
                program = build_for_exploring(arguments.files, built_with, show_progress)
                campaign = explore(program, *plan, workers, progress=progress)
        finally:
            show_progress("")
        return _show(campaign, arguments.json, arguments.sarif)


def _show(campaign: "Campaign", as_json: bool, sarif: Path | None) -> int:
    result = campaign.assessment()
    with also_as_sarif(result, campaign.sources, sarif):
        if as_json:
            known = {"accepted": result.accepted, "stale": result.stale}
            print_json({"verdict": result.verdict, "coverage": result.coverage, **known, **_report(campaign)})
        else:
            print_findings(result.findings)
            sizes = ", ".join(map(str, sorted({trial.schedule.team_size for trial in campaign.trials})))
            counts = len(campaign.trials), len(result.findings)
            print_text(f"Schedules: {counts[0]:,}. Team sizes: {sizes}. Findings: {counts[1]:,}.")
            print_verdict(result)
    return EXIT_STATUS[result.verdict]


def _report(campaign: "Campaign") -> dict[str, Any]:
    trials = sorted(campaign.trials, key=lambda trial: trial.schedule)
    return {
        "findings": [
            {**asdict(sighting.finding), **asdict(sighting.schedule), "schedules": sighting.schedules}
            for sighting in campaign.sightings()
        ],
        "program": {"exit_code": trials[0].exit_code, "stdout": trials[0].stdout} if trials else None,
        "schedules": [
            {
                **asdict(t.schedule),
                "verdict": t.verdict,
                "ending": t.ending,
                "exit_code": t.exit_code,
                "findings": len(t.findings),
            }
            for t in trials
        ],
        "summary": {
            "schedules": len(trials),
            "events": sum(trial.events for trial in trials),
            "engine_seconds": campaign.engine_seconds,
        },
    }
