"""Changes the clauses in a directive's text, and leaves its layout as it is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.fixes.changes import AddClause, DropClause
from inspector.statements.clauses import MODIFIER_END
from inspector.statements.code import Code
from inspector.statements.statement import blank, closing, outermost
from inspector.statements.uses import variable_of

C_SENTINEL = re.compile(r"\ufeff?[ \t]*#[ \t]*pragma[ \t]+omp\b")
FORTRAN_SENTINEL = re.compile(r"(?im)^\ufeff?(?:[ \t]*!|[c*])\$omp")
FIXED_COLUMNS, FREE_COLUMNS = 72, 132
_C_PRAGMA = re.compile(C_SENTINEL.pattern + r"(?:\\\r?\n|/\*(?s:.*?)\*/|[^\r\n])*")
_FREE_DIRECTIVE = re.compile(
    r"(?i)(?:[^\n]*?\$omp[^!\n]*&[ \t]*(?:!.*)?\r?\n(?:\s*!(?!\$omp).*\n|\s*\n)*)*[^\r\n]*"
)
_FIXED_DIRECTIVE = re.compile(r"(?i)[^\r\n]*(?:\r?\n(?:[!c*](?!\$omp).*\n)*[!c*]\$omp[^\s0][^\r\n]*)*")
_C_FILLER = re.compile(C_SENTINEL.pattern + r"|\\(?=\r?\n)|/\*(?s:.*?)\*/|//.*")
_FREE_FILLER = re.compile(r"(?im)^\ufeff?[ \t]*!\$omp|&|!.*")
_FIXED_FILLER = re.compile(r"(?im)^[!c*]\$omp.|^[c*].*|!.*|(?<=^.{72}).*")
_CLASHES = {
    "private": ("shared", "firstprivate", "map"),
    "firstprivate": ("shared", "private", "map"),
    "lastprivate": ("shared", "private"),
    "shared": ("private", "firstprivate"),
    "reduction": ("shared", "private", "firstprivate", "lastprivate", "reduction"),
    "linear": ("shared", "private", "firstprivate", "lastprivate"),
    "map": ("map", "private", "firstprivate"),
}


class Unfit(Exception):
    """The source has no place for the change, as when a macro makes the directive."""


class _Written(NamedTuple):
    """A clause, as offsets."""

    start: int
    end: int
    modifier: str
    items: list[tuple[int, int]]


def directive_span(code: Code, line: int) -> tuple[int, int]:
    """With its continuation lines, and without the last line's end."""
    start = code.offset(line)
    pattern = (
        _C_PRAGMA if not code.is_fortran else _FIXED_DIRECTIVE if code.is_fixed_form else _FREE_DIRECTIVE
    )
    found = pattern.match(code.text, start)
    if not found or (code.is_fortran and not FORTRAN_SENTINEL.match(found[0])):
        raise Unfit
    return found.span()


class Pragma:
    def __init__(self, code: Code, text: str) -> None:
        self._code, self.text = code, text

    def add(self, change: AddClause) -> None:
        if change.name == "depend":  # one variable may have many items
            self._remove("depend", change.item, whole_variable=False)
        for name in _CLASHES.get(change.name, ()):
            self._remove(name, change.item)
        same = (
            each for each in self._clauses(change.name) if each.modifier == change.modifier and each.items
        )
        if change.item and (clause := next(same, None)):
            is_tight = "," in (listed := self.text[clause.start : clause.end]) and ", " not in listed
            if self._insert(clause.items[-1][1], f"{',' if is_tight else ', '}{change.item}"):
                return
        end, clause_text = len(self._masked().rstrip()), str(change)
        if self._code.is_fortran and "$OMP" in self.text:
            clause_text = str(change._replace(name=change.name.upper(), modifier=change.modifier.upper()))
        if not self._insert(end, f" {clause_text}"):
            self._continue(end, clause_text)

    def drop(self, change: DropClause) -> None:
        if not self._remove(change.name, change.item):
            raise Unfit

    def _masked(self) -> str:
        code = self._code
        filler = _C_FILLER if not code.is_fortran else _FIXED_FILLER if code.is_fixed_form else _FREE_FILLER
        masked = filler.sub(lambda found: blank(found[0]), self.text)
        return masked.lower() if code.is_fortran else masked

    def _clauses(self, name: str) -> Iterator[_Written]:
        masked = self._masked()
        for found in re.finditer(rf"\b{name}\b(\s*\()?", outermost(masked)):
            if not found[1]:
                yield _Written(*found.span(), "", [])
                continue
            start, end = found.end(), closing(masked, found.end() - 1)
            inner = outermost(masked[start:end])
            colon = re.search(MODIFIER_END, inner) if name != "linear" else None
            listed = re.compile(r"[^,\s](?:[^,]*[^,\s])?").finditer(inner, colon.end() if colon else 0)
            items = [(start + each.start(), start + each.end()) for each in listed]
            modifier = masked[start : start + colon.start()].strip() if colon else ""
            yield _Written(found.start(), end + 1, modifier, items)

    def _remove(self, name: str, item: str, whole_variable: bool = True) -> bool:
        masked, key = self._masked(), variable_of if whole_variable else lambda text: text.replace(" ", "")
        for clause in self._clauses(name):
            matches = [at for at, span in enumerate(clause.items) if key(masked[slice(*span)]) == key(item)]
            if item and not matches:
                continue
            if not item or len(clause.items) == 1:
                self._erase(len(masked[: clause.start].rstrip().removesuffix(",")), clause.end)
            elif at := matches[0]:
                self._erase(clause.items[at - 1][1], clause.items[at][1])
            else:
                self._erase(clause.items[0][0], clause.items[1][0])
            return True
        return False

    def _erase(self, start: int, end: int) -> None:
        """Continuations and comments in between stay, unless the directive ends there."""
        masked, part = self._masked(), self.text[start:end]
        if "\n" in part and masked[end:].strip():
            part = "".join(char for char, code in zip(part, masked[start:end], strict=True) if code.isspace())
        else:
            part = ""
        self.text = self.text[:start] + part + self.text[end:]

    def _insert(self, at: int, text: str) -> bool:
        """False if Fortran's line would be too long."""
        if self._code.is_fortran:
            rest = self.text[at:].partition("\n")[0].rstrip()
            is_numbered = self._code.is_fixed_form and rest and not rest.lstrip().startswith(("!", ")"))
            width = at - self.text.rfind("\n", 0, at) - 1 + len(text + rest.partition("!")[0].rstrip())
            if is_numbered or width > (FIXED_COLUMNS if self._code.is_fixed_form else FREE_COLUMNS):
                return False
        self.text = self.text[:at] + text + self.text[at:]
        return True

    def _continue(self, end: int, clause: str) -> None:
        sentinel = FORTRAN_SENTINEL.findall(self.text)[0].lstrip("\ufeff")
        if not self._code.is_fixed_form:
            self.text = f"{self.text[:end]} &{self.text[end:]}"
        self.text += f"{self._code.line_end}{sentinel}& {clause}"
