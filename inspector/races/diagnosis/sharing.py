"""Races among the iterations, threads or tasks of one construct. What they do with the variable tells why."""

import re
from collections.abc import Sequence
from functools import cached_property

from inspector.model.cause import Cause, CauseKind
from inspector.model.directive import Directive
from inspector.races.diagnosis.conflict import Conflict, wholes
from inspector.races.race import Race
from inspector.statements.clauses import clause_naming
from inspector.statements.sources import holds, shares_work
from inspector.statements.statement import Form, Statement
from inspector.statements.uses import Role, Use, assignment, depending_on, names_in, uses_of

_ACTORS = {"loop": "iteration", "task": "task", "sections": "section"}
_FLAGS = {"1": "||", "true": "||", "0": "&&", "false": "&&", ".true.": ".or.", ".false.": ".and."}


def sharing_cause(conflict: Conflict) -> Cause | None:
    construct = conflict.construct_of(conflict.within[0]) if conflict.within else None
    if construct is None or construct.name in ("single", "master", "masked"):
        return None
    return _Sharing(conflict, construct).cause()


class _Sharing:
    def __init__(self, conflict: Conflict, construct: Directive) -> None:
        self._conflict, self._construct = conflict, construct
        self._accesses = [access for race in conflict.within for access in race.accesses]
        self._actor = _ACTORS.get(construct.noun, "thread")
        self._is_loop = construct.noun == "loop"
        self._body = conflict.sources.code(construct.location.file).body(construct)
        writes = [access for access in self._accesses if access.writes]
        write = next((each for each in writes if holds(construct, each.place)), writes[0])
        self._is_in_callee = not holds(construct, write.place)
        code = conflict.sources.code(write.place.file)
        function = code.function_at(write.place.line) if self._is_in_callee else None
        # The statements around the write, and the names there that differ from one iteration to the next.
        self._scope = code.inside(function) if function else [] if self._is_in_callee else self._body
        starts = names_in(function.text) if function else self._counters()
        self._varying = depending_on({*starts, "omp_get_thread_num", "omp_get_team_num"}, self._scope)
        written = conflict.name_at(write)
        self._uses = uses_of(written, self._scope)
        self._writes = [use for use in self._uses if use.role is not Role.READ]
        outer = (name for name in wholes(conflict.variable) if uses_of(name, self._body))
        self._variable = next(outer, conflict.variable) if self._is_in_callee or not written else written
        self._name = f"`{self._variable}`" if self._variable else "it"

    def cause(self) -> Cause | None:
        found = self._other_race() or self._temporary() or self._update()
        if found or self._actor in ("task", "section"):
            return found
        return self._last_value() or self._dependence() or self._repeated_write()

    def _made(self, kind: CauseKind, text: str, operator: str = "", distance: int | None = None) -> Cause:
        return Cause(kind, text, self._variable, operator, distance, self._construct.location)

    def _counters(self) -> list[str]:
        collapse = self._construct.clause("collapse")
        count = int(collapse.arguments) if collapse and collapse.arguments.isdecimal() else 1
        loops = [each for each in self._body if each.form is Form.LOOP][: count * self._is_loop]
        return [each[0] for each in map(assignment, loops) if each]

    @cached_property
    def _is_same_element(self) -> bool:
        """All iterations write the same ones."""
        return not any(self._varying & names_in(use.subscripts) for use in self._writes)

    def _other_race(self) -> Cause | None:
        for other in sorted(self._conflict.raced_scalars):
            tainted = depending_on([other], self._scope)
            for use in self._writes:
                chooser = use.subscripts + (
                    f" {use.reference}" if use.subscripts or "*" in use.reference else ""
                )
                if len(self._uses) == 1 and use.role is Role.SET and not chooser:
                    chooser = " ".join(each.text for each in self._conditions(use))
                if tainted & names_in(chooser):
                    text = f"`{other}` decides where or when this is written: cure the race on that first."
                    return self._made(CauseKind.OTHER_RACE, text)
        return None

    def _temporary(self) -> Cause | None:
        """Each read follows a write of the same iteration."""
        uses, inner = self._uses, self._conflict.sources.within(*self._construct.lines)
        is_read = any(use.role is not Role.SET for use in uses)
        if self._is_in_callee and (outer := uses_of(self._variable, self._body)):
            if any(use.role is not Role.READ for use in outer):
                return None
            is_read |= len(outer) > 1
        if not (
            is_read and self._conflict.has_rival_writes and self._is_same_element and self._is_set_first()
        ):
            return None
        if any(clause_naming(each, self._variable, ("reduction", "lastprivate")) for each in inner):
            return None
        text = (
            f"Each {self._actor} sets {self._name} before it reads it: it is a temporary that should be "
            "private."
        )
        return self._made(CauseKind.TEMPORARY, text)

    def _is_set_first(self) -> bool:
        settled: list[Statement | None] = []  # the branches in which it has been set; None is the whole
        for use in self._uses:
            conditions = self._conditions(use)
            if use.role is not Role.SET:
                if not any(each in settled for each in (None, *conditions)):
                    return False
                continue
            settled.append(conditions[0] if conditions else None)
            for branch, outer in zip(conditions, (*conditions[1:], None), strict=False):
                if branch.text != "else" or not all(each in settled for each in self._alternatives(branch)):
                    break
                settled.append(outer)
        if self._actor == "section":
            return all(found[0].role is Role.SET for found in self._uses_by_section() if found)
        return bool(settled)

    def _uses_by_section(self) -> list[list[Use]]:
        sources = self._conflict.sources
        sections = (each for each in sources.within(*self._construct.lines) if each.name == "section")
        code = sources.code(self._construct.location.file)
        return [uses_of(self._variable, code.body(each)) for each in sections]

    def _conditions(self, use: Use) -> list[Statement]:
        """The branches of the scope that it lies in, the innermost first."""
        start = self._scope[0].start
        around = (each for each in use.statement.ancestors() if each.start >= start)
        return [each for each in around if each.form in (Form.IF, Form.ELSE)]

    def _alternatives(self, branch: Statement) -> list[Statement]:
        earlier = [each for each in self._scope if each.parent is branch.parent and each.start < branch.start]
        first = max((index for index, each in enumerate(earlier) if each.form is Form.IF), default=0)
        return earlier[first:]

    def _update(self) -> Cause | None:
        seen = [self._conflict.uses_at(access) for access in self._accesses]
        # The `if` of a maximum has a line of its own, where only its update tells what it is.
        guards = {use.guard for use in self._uses}
        found = [use for each in seen for use in each if use.statement not in guards]
        operators = {use.operator for use in found}
        if not all(seen) or len(operators) != 1 or not (operator := operators.pop()):
            return None
        is_indexed = any(use.subscripts for use in found)
        if is_indexed and not self._conflict.has_rival_writes:  # the read may be through another pointer
            return None
        actors = f"{self._actor.capitalize()}s"
        code = self._conflict.sources.code(self._accesses[0].place.file)
        if any(use.guard and sum(s.form is Form.SIMPLE for s in code.inside(use.guard)) > 1 for use in found):
            text = (
                f"{actors} keep the {operator}imum in {self._name}, and more along with it: the test and the "
                "assignments need one `critical` section, or a declared reduction."
            )
            return self._made(CauseKind.BEST_SO_FAR, text, operator)
        if is_indexed and not (self._is_same_element and self._is_direct(found)):
            text = (
                f"This is a scatter: {actors.lower()} update the same elements of {self._name} with "
                f"`{operator}`, so the update needs `atomic`."
            )
            return self._made(CauseKind.SCATTER, text, operator)
        if self._actor == "task" or any(use.operator != operator for use in self._uses):
            text = f"{actors} update {self._name} together with `{operator}`, so the update needs `atomic`."
            return self._made(CauseKind.SCATTER, text, operator)
        text = f"{actors} only accumulate into {self._name}: it is a reduction with the operator `{operator}`"
        if self._variable.isidentifier() and not self._conflict.first.memory.is_array:
            text += f", and needs `reduction({operator}:{self._variable})`"
        return self._made(CauseKind.REDUCTION, f"{text}.", operator)

    def _is_direct(self, updates: Sequence[Use]) -> bool:
        """Their subscripts are constants and the counters of inner loops."""
        simple = (each for each in self._scope if each.form is Form.SIMPLE)
        worked_out = {re.split(r"[ *&]", each[0])[-1] for each in map(assignment, simple) if each}
        return not any(
            worked_out & names_in(use.subscripts) or re.search(r"[\[(]", use.subscripts) for use in updates
        )

    def _last_value(self) -> Cause | None:
        uses = self._uses
        if not (self._is_loop and uses and all(use.role is Role.SET and not use.subscripts for use in uses)):
            return None
        if self._is_in_callee or not all(access.writes for access in self._accesses):
            return None
        flags = {_FLAGS.get((assignment(use.statement) or ("", "", ""))[2], "") for use in uses}
        if len(flags) == 1 and (operator := flags.pop()) and all(map(self._conditions, uses)):
            text = f"Iterations set the flag {self._name}: it is a reduction with the operator `{operator}`."
            return self._made(CauseKind.REDUCTION, text, operator)
        text = (
            f"Iterations only write {self._name}: it should be private, and `lastprivate` if its last "
            "value counts."
        )
        return self._made(CauseKind.LAST_VALUE, text, "conditional" * all(map(self._conditions, uses)))

    def _dependence(self) -> Cause | None:
        if not self._is_loop or not self._writes or all(use.role is Role.UPDATE for use in self._uses):
            return None
        races = sorted(self._conflict.within, key=lambda race: race.earlier.writes == race.later.writes)
        is_scalar = not any(use.subscripts for use in self._writes)
        if is_scalar and self._uses[0].role is not Role.SET and not self._is_in_callee:
            is_certain = not all(map(self._conditions, self._writes))
            how = (
                f"each iteration reads the {self._name} that "
                f"{'the one before' if is_certain else 'an earlier one'} left"
            )
            return self._carried(1 if is_certain else None, how)
        if is_scalar or (self._is_same_element and self._conflict.has_rival_writes):
            return None
        if self._construct_may_overlap_itself():
            text = (
                "Either these iterations depend on each other, or the `nowait` at "
                f"{self._construct.location} lets two executions of the loop overlap."
            )
            return self._made(CauseKind.UNSETTLED, text)
        if self._conflict.has_rival_writes and self._is_set_first() and self._reads_back_its_own():
            return None
        return self._between(races[0])

    def _reads_back_its_own(self) -> bool:
        written = {use.reference for use in self._writes}
        return len(self._uses) > len(self._writes) and all(use.reference in written for use in self._uses)

    def _construct_may_overlap_itself(self) -> bool:
        sources, construct = self._conflict.sources, self._construct
        if not (shares_work(construct) and sources.has_nowait(construct) and self._body):
            return False
        is_orphaned = not any("parallel" in each.name for each in sources.nest([construct.location]))
        return is_orphaned or any(each.form is Form.LOOP for each in self._body[0].ancestors())

    def _between(self, race: Race) -> Cause:
        one, other = (access.sample.iteration for access in race.accesses)
        counters = sorted((name for name in one if one[name] != other.get(name, one[name])), key=[*one].index)
        if not counters:
            what = "writes too" if race.earlier.writes == race.later.writes else "reads"
            return self._carried(None, f"one iteration writes an element of {self._name} that another {what}")
        name = counters[0]
        values = sorted((int(each.sample.iteration[name]), each.writes) for each in race.accesses)
        low, high = (f"{name} = {value} {'writes' if writes else 'reads'}" for value, writes in values)
        return self._carried(values[1][0] - values[0][0], f"{low} the element of {self._name} that {high}")

    def _carried(self, distance: int | None, how: str) -> Cause:
        span = "" if distance is None else f" with distance {distance}"
        text = f"This is a true carried dependence{span}: {how}. No data-sharing clause cures that."
        return self._made(CauseKind.CARRIED_DEPENDENCE, text, distance=distance)

    def _repeated_write(self) -> Cause | None:
        if not self._conflict.has_rival_writes:
            return None
        text = (
            f"Several {self._actor}s write {self._name}. If it is only scratch, each needs its own; if not, "
        )
        text += (
            "they must take turns." if self._is_loop else "one must do that alone, or they must take turns."
        )
        return self._made(CauseKind.REPEATED_WRITE, text)
