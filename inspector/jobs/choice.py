"""What a job says when it is asked about some functions only."""

from collections.abc import Iterable, Set
from difflib import get_close_matches

from inspector.ir.names import is_named, short_name
from inspector.model.errors import InputError
from inspector.model.finding import Finding


def findings_about(findings: Iterable[Finding], symbols: Set[str]) -> list[Finding]:
    """Those that name one of the functions, and those that are about a whole file."""
    named = ((finding, {place.function for place in finding.locations} - {""}) for finding in findings)
    return [finding for finding, functions in named if not functions or functions & symbols]


def no_such_function(name: str, symbols: Iterable[str], reason: str = "") -> InputError:
    near = get_close_matches(name, list(map(short_name, symbols)), 1)
    hint = f"did you mean {near[0]}?" if near else reason or "the optimiser may have inlined it"
    return InputError(f"there is no function {name}; {hint}")


def meant_by(name: str, symbols: list[str]) -> list[str]:
    return [name] if name in symbols else [symbol for symbol in symbols if is_named(symbol, [name])]
