"""Fix: tries edits on a copy of the program, and offers those that were seen to cure it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.campaign import Schedule
from inspector.building.edited import edited_build
from inspector.fixes.changes import Candidate
from inspector.fixes.patch import Patch
from inspector.fixes.pragmas import Unfit
from inspector.fixes.proposals import candidates_for
from inspector.fixes.repair import Rejection, Repair
from inspector.fixes.rewriting import edits_for
from inspector.jobs.attempts import Bench, Checked, Reference, at_home
from inspector.jobs.build import Program, is_saved
from inspector.jobs.explore import build_for_exploring
from inspector.known.files import with_known
from inspector.model.cause import CauseKind, Fix
from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.options import BuildOptions, RunOptions, for_a_run
from inspector.model.progress import Progress, no_progress
from inspector.races.race import source_lines
from inspector.statements.sources import Sources, exact_bytes
from inspector.statements.uses import variable_of

_OTHER_TEAM_SIZES = (3, 2, 7)
_SPARE_ATTEMPTS, _ATTEMPTS_PER_FINDING = 10, 3
_MOST_OF_A_FINDING = 6
# An edit can cause these. Any other new finding may have been hidden by the one that it cured.
_BREAKAGE = (FindingKind.DEADLOCK, FindingKind.BARRIER_MISMATCH, FindingKind.CRASH)


def fix(
    program: Program,
    build_options: BuildOptions | None = None,
    run_options: RunOptions | None = None,
    progress: Progress = no_progress,
    **keywords: object,
) -> Repair:
    """Checks the program, and looks for a patch. No file is changed."""
    run_options, keywords = for_a_run(run_options, keywords)
    if is_saved(program) or getattr(program, "modules", None):
        raise InputError("a fix is tried on source files; give those, or a compile_commands.json")
    build = build_for_exploring(program, build_options, progress, **keywords)
    return _Search(Bench(build, with_known(run_options), progress), progress).repair()


class _Step(NamedTuple):
    finding: Finding
    candidate: Candidate
    others: Sequence[Candidate]  # not tried yet


class _Attempt(NamedTuple):
    steps: Sequence[_Step]
    findings: list[Finding]  # that the copy has
    objections: list[str]  # to its output or its speed
    is_thorough: bool = False  # it was checked under all schedules


class _Search:
    """Cures one finding after another, and then changes single edits until the output is right.

    Only the whole can be judged, since any fault that is left may spoil the output.
    """

    def __init__(self, bench: Bench, progress: Progress) -> None:
        self._bench, self._progress = bench, progress
        self._sources = Sources(bench.build.directives)
        self._original, self._reference = bench.begin()
        progress("Checking", None)
        first = bench.first
        sizes = [size for size in _OTHER_TEAM_SIZES if size != first.team_size]
        self._schedules = [first, *(Schedule(first.seed + 1 + n, size) for n, size in enumerate(sizes))]
        self._known = _faults(self._original) + self._original.assessment.accepted
        self._attempts_left = _SPARE_ATTEMPTS + _ATTEMPTS_PER_FINDING * len(self._known)
        self._given_up: list[Finding] = []
        self._rejected: list[Rejection] = []

    def repair(self) -> Repair:
        attempt = _Attempt([], _faults(self._original), [])
        attempt = self._with_temporaries(attempt) or attempt
        while better := self._extended(attempt) or self._varied(attempt) or self._confirmed(attempt):
            attempt = better
        if flaws := self._flaws(attempt):
            self._reject(attempt.steps, flaws[0])
        attempt = self._pruned(attempt) if attempt.is_thorough and not flaws else attempt._replace(steps=[])
        assessment, patch = self._original.assessment, self._patch(attempt.steps)
        if not patch:
            return Repair(assessment, self._bench.build.sources, patch, rejected=self._rejected)
        steps = [*dict.fromkeys(step.candidate.description for step in attempt.steps)]
        fixes = (Fix(" ".join(f"{step}." for step in steps), str(patch), patch.replacements()),)
        findings = [
            replace(each, fixes=fixes) if _is_fault(each) and not _among(each, attempt.findings) else each
            for each in assessment.findings
        ]
        assessment = replace(assessment, findings=findings)
        sizes = sorted(each.team_size for each in self._schedules)
        return Repair(assessment, self._bench.build.sources, patch, steps, sizes, self._rejected)

    def _with_temporaries(self, attempt: _Attempt) -> _Attempt | None:
        """They come in numbers, and cause other races, so they are first tried all at once."""
        wanted = [each for each in attempt.findings if each.cause and each.cause.kind is CauseKind.TEMPORARY]
        proposed = [(each, candidates_for(each, self._sources)) for each in wanted]
        steps = [_Step(finding, found[0], found[1:]) for finding, found in proposed if found]
        return self._tried(steps, steps, attempt) if len(steps) > 1 else None

    def _extended(self, attempt: _Attempt) -> _Attempt | None:
        """With a cure for one more finding."""
        by_urgency = sorted(
            attempt.findings, key=lambda f: not f.cause or f.cause.kind is not CauseKind.TEMPORARY
        )
        for finding in by_urgency:
            if _among(finding, self._given_up) or _among(finding, self._original.assessment.accepted):
                continue
            used = {step.candidate.changes for step in attempt.steps}
            found = [each for each in candidates_for(finding, self._sources) if each.changes not in used]
            for number, candidate in enumerate(found[:_MOST_OF_A_FINDING]):
                step = _Step(finding, candidate, found[number + 1 : _MOST_OF_A_FINDING])
                if better := self._tried([*attempt.steps, step], [step], attempt):
                    return better
            self._given_up.append(finding)
        return None

    def _varied(self, attempt: _Attempt) -> _Attempt | None:
        """With another cure for one finding, if that leaves less to object to."""
        flaws = self._flaws(attempt)
        for index, old in reversed([*enumerate(attempt.steps)] if flaws else []):
            for number, candidate in enumerate(old.others):
                step = _Step(old.finding, candidate, old.others[number + 1 :])
                steps = [*attempt.steps[:index], step, *attempt.steps[index + 1 :]]
                if other := self._tried(steps, [step], attempt):
                    if len(left := self._flaws(other)) < len(flaws):
                        self._reject([old], flaws[0])
                        return other
                    self._reject([step], left[0])
        return None

    def _confirmed(self, attempt: _Attempt) -> _Attempt | None:
        if attempt.is_thorough or not attempt.steps or self._flaws(attempt):
            return None
        again = self._attempt(attempt.steps, is_last=True)
        return again if isinstance(again, _Attempt) else None

    def _pruned(self, attempt: _Attempt) -> _Attempt:
        """A later wait or barrier may make an earlier one needless."""
        for step in attempt.steps[:-1]:
            cause = step.finding.cause
            if cause and cause.kind in (CauseKind.TEMPORARY, CauseKind.REDUCTION):
                continue
            other = self._attempt([each for each in attempt.steps if each is not step])
            if isinstance(other, _Attempt) and other.is_thorough and not self._flaws(other):
                attempt = other if all(_among(each, attempt.findings) for each in other.findings) else attempt
        return attempt

    def _flaws(self, attempt: _Attempt) -> list[str]:
        return [*map(_brings, self._new(attempt.findings)), *attempt.objections]

    def _new(self, findings: Sequence[Finding]) -> list[Finding]:
        return [each for each in findings if not _among(each, self._known)]

    def _tried(self, steps: Sequence[_Step], new: Sequence[_Step], earlier: _Attempt) -> _Attempt | None:
        """None unless the new steps cure their findings, and break nothing."""
        attempt = self._attempt(steps)
        reason = attempt if isinstance(attempt, str) else self._failure(attempt, new, earlier)
        self._reject(new, reason)
        return None if reason or isinstance(attempt, str) else attempt

    def _failure(self, attempt: _Attempt, new: Sequence[_Step], earlier: _Attempt) -> str:
        if any(_among(step.finding, attempt.findings) for step in new):
            return "the finding stays"
        broken = [each for each in self._new(attempt.findings) if each.kind in _BREAKAGE]
        had_ended_early = any(each.kind in _BREAKAGE for each in earlier.findings)
        return _brings(broken[0]) if broken and not had_ended_early else ""

    def _reject(self, steps: Sequence[_Step], reason: str) -> None:
        if reason:
            self._rejected.append(Rejection("; ".join(step.candidate.description for step in steps), reason))

    def _patch(self, steps: Sequence[_Step]) -> Patch:
        changes = (change for step in steps for change in step.candidate.changes)
        return Patch(edits_for(changes, self._sources), self._sources)

    def _attempt(self, steps: Sequence[_Step], is_last: bool = False) -> _Attempt | str:
        """Or why it could not be made. Only one that may be the last is worth all the schedules."""
        try:
            patch = self._patch(steps)
        except Unfit:
            return "the directive is not written out there"
        self._attempts_left -= 1
        if self._attempts_left < 0 and not is_last:
            return "the search had made as many attempts as it may" * (self._attempts_left == -1)
        self._progress(f"Trying: {steps[-1].candidate.description}", None)
        files = {file: exact_bytes(text) for file, text in patch.after.items()}
        try:
            with edited_build(self._bench.build, files, self._progress) as (build, root):
                reference = self._reference
                if any(step.candidate.changes_result for step in steps):
                    reference = Reference(
                        self._bench, build, at_home(self._bench.on_one_thread(build), root, patch)
                    )
                attempt = _Attempt(steps, [], [])
                for schedules in (self._schedules[:1], self._schedules[1:]):
                    for checked in self._bench.check(build, schedules):
                        self._judge(attempt, at_home(checked, root, patch), reference, patch)
                    is_last = is_last or not any(map(self._is_curable, attempt.findings))
                    if schedules[0] == self._bench.first and (self._flaws(attempt) or not is_last):
                        return attempt
                return attempt._replace(is_thorough=True)
        except InputError as error:
            return f"it does not build: {error.message}"

    def _is_curable(self, finding: Finding) -> bool:
        return not _among(finding, self._given_up) and bool(candidates_for(finding, self._sources))

    def _judge(self, attempt: _Attempt, checked: Checked, reference: Reference, patch: Patch) -> None:
        findings, is_first = _faults(checked), checked.schedule == self._bench.first
        if not is_first and self._new(findings):
            self._known += _faults(self._bench.check(self._bench.build, [checked.schedule])[0])
        attempt.findings.extend(each for each in findings if not _among(each, attempt.findings))
        attempt.objections.extend([] if attempt.objections else reference.objections(checked, patch))
        alone = reference.alone.ticks
        is_serial = 2 * self._original.ticks < alone and 10 * checked.ticks > 9 * alone
        if is_first and is_serial and any(step.candidate.may_serialise for step in attempt.steps):
            attempt.objections.append("it makes the program serial")


def _is_fault(finding: Finding) -> bool:
    return finding.severity is not Severity.NOTE


def _faults(checked: Checked) -> list[Finding]:
    return [*filter(_is_fault, checked.assessment.findings)]


def _brings(finding: Finding) -> str:
    return f"it brings a new finding, {finding.kind}" + "".join(
        f" at {place}" for place in finding.locations[:1]
    )


def _among(finding: Finding, others: Sequence[Finding]) -> bool:
    """An edit or a schedule may change which of its lines a finding shows."""

    def subject(each: Finding) -> object:
        return each.kind, each.memory and variable_of(each.memory.name)

    lines = source_lines(finding.locations)
    same = (source_lines(each.locations) for each in others if subject(each) == subject(finding))
    return any(lines & each or lines == each for each in same)
