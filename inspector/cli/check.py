"""`inspector check`: as `run`, with the race detector."""

from argparse import Namespace

from inspector.cli import run

configure = run.configure


def execute(arguments: Namespace) -> int:
    return run.execute(arguments, race_probes=True)
