import json
from pathlib import Path

from tests.support import run_inspector

PROGRAMS = Path(__file__).parent / "programs"
TROUBLES = PROGRAMS / "troubles.c"


def as_json(command, *arguments, **options):
    """The exit status and the report."""
    result = run_inspector(command, "--json", *arguments, input="", **options)
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def sarif_run(path):
    (run,) = json.loads(path.read_text())["runs"]
    return run


def sarif_rules(path):
    return {result["ruleId"] for result in sarif_run(path)["results"]}
