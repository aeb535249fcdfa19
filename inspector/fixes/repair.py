"""What a search for a fix gives."""

from dataclasses import dataclass, field

from msgspec import Struct

from inspector.fixes.patch import Patch
from inspector.model.finding import Finding, tally
from inspector.model.verdict import Assessment
from inspector.wording import counted, listed


class Rejection(Struct, frozen=True):
    """An edit that was tried in vain."""

    description: str
    reason: str


@dataclass
class Repair:
    """The findings of a check. Each that the patch cures has it among its `fixes`."""

    assessment: Assessment
    sources: dict[str, str]
    patch: Patch  # empty if nothing was cured
    steps: list[str] = field(default_factory=list)  # what it does
    team_sizes: list[int] = field(default_factory=list)  # with which it was checked
    rejected: list[Rejection] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return self.assessment.findings

    @property
    def summary(self) -> str:
        if self.patch:
            sizes = listed([str(size) for size in self.team_sizes])
            cured = sum(bool(each.fixes) for each in self.findings)
            return (
                f"The patch cures {cured} of {counted(len(self.findings), 'finding')}. With {sizes} threads, "
                "each under another schedule, nothing new appeared and the output was that of one thread."
            )
        if self.findings:
            return "No edit was found that cures a finding."
        return f"There is nothing to fix. Verdict: {self.assessment.verdict}"

    def __repr__(self) -> str:
        return f"<Repair of {tally(self.findings)}: {counted(len(self.steps), 'edit')}>"
