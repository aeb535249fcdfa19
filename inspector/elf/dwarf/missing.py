"""Tells the user that debug information could not be had."""

from pathlib import Path

from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.wording import first_few


def missing_debug_info(*files: DebugInfo) -> list[Finding]:
    """One finding for all of them, as an archive can have hundreds of members."""
    lacking = [(info.name, reasons) for info in files if (reasons := info.missing())]
    if not lacking:
        return []
    names = first_few([name for name, _ in lacking], 3, lambda name: Path(name).name)
    why = first_few([*dict.fromkeys(reason for _, reasons in lacking for reason in reasons)], 3, str)
    message = f"Debug information for {names} is missing, so source lines or variables go unnamed: {why}"
    return [Finding(FindingKind.MISSING_DEBUG_INFO, Severity.NOTE, message, (Location(lacking[0][0]),))]
