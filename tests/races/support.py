import re
from collections import defaultdict
from pathlib import Path

from inspector.analysis.findings import trace_findings
from inspector.jobs.run import check
from inspector.model.finding import FindingKind
from inspector.model.options import BuildOptions, RunOptions

PROGRAMS = Path(__file__).parent / "programs"


def findings_of(*paths, threads=None, seed=0, **build):
    """Checks a program that prints "done" at its end."""
    trace = check(paths, BuildOptions(**build), RunOptions(threads=threads, seed=seed))
    assert trace.text_of(1).endswith("done\n"), trace.findings
    return trace_findings(trace)


def races_in(findings):
    return [finding for finding in findings if finding.kind is FindingKind.DATA_RACE]


def lines_of(finding):
    return frozenset(location.line for location in finding.locations)


def marked_races(path):
    """The lines of each `// race: LABEL` comment, by label."""
    marked = defaultdict(frozenset)
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if label := re.search(r"(?://|!) race: (\w+)$", line):
            marked[label[1]] |= {number}
    return dict(marked)


def labelled(path, findings):
    """Each race by its label, or by its message where no comment expects it."""
    labels = {lines: label for label, lines in marked_races(path).items()}
    return {labels.get(lines_of(race), race.message): race for race in races_in(findings)}
