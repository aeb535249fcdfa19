"""Parts a run's findings into the new and the accepted ones."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from inspector.known.baseline import match
from inspector.known.fingerprints import Fingerprints
from inspector.known.suppressions import DEADLOCK, RACE, RACE_TOP, suppressing
from inspector.model.finding import Acceptance, Finding
from inspector.model.known import BY_BASELINE, KnownFindings

# A file that is shared with ThreadSanitizer has the other types for reports that only it makes.
_CAN_BE_STALE = (RACE, RACE_TOP, DEADLOCK)


def accept(
    findings: Sequence[Finding], known: KnownFindings, sources: Mapping[str, str]
) -> tuple[list[Finding], list[Acceptance]]:
    """Gives the findings with what accepts each, and the entries that match nothing."""
    prints = map(Fingerprints(sources).of, findings) if known.baseline else ((),) * len(findings)
    marked, used = [], set[Acceptance]()
    for finding, (entries, is_known) in zip(findings, match([*prints], known.baseline), strict=True):
        reasons = (*finding.accepted_by, *suppressing(finding, known.suppressions))
        used.update(reasons, (entry.acceptance for entry in entries))
        if is_known:
            reasons += (Acceptance(BY_BASELINE, entries[0].acceptance.location),)
        marked.append(replace(finding, accepted_by=reasons))
    listed = [
        *(each.acceptance for each in known.suppressions if each.type in _CAN_BE_STALE),
        *(each.acceptance for each in known.baseline),
    ]
    return marked, [each for each in listed if each not in used]
