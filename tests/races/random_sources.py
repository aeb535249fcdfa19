"""Writes random cases out as one program."""

from tests.races.random_programs import ARRAYS, LENGTH, PAIRS, Access, Case, Loop, Statement, Task, Taskgroup


def array_name(case: int, array: int) -> str:
    return f"a{case}_{array}"


class CSource:
    """Each access gets a line of its own. Lengths differ, or races on two arrays could be one finding."""

    suffix = ".c"

    def __init__(self, cases: list[Case]) -> None:
        self.lines = ["#include <omp.h>", "#include <stdio.h>", f"int table[{LENGTH}], token0, token1;"]
        for self._number, case in enumerate(cases):
            self.lines += [f"int {array_name(self._number, n)}[{LENGTH + n}];" for n in range(ARRAYS + PAIRS)]
            self.lines.append(f"void case{self._number}(void) {{")
            self._case(case)
            self.lines.append("}")
        self.lines += ["int main(void) {", f"for (int i = 0; i < {LENGTH}; i++) table[i] = i;"]
        self.lines += [*(f"case{number}();" for number in range(len(cases))), 'puts("done");', "}"]

    def _case(self, case: Case) -> None:
        if case.loops and not case.loops[0].is_shared_out:
            self._loop(case.loops[0])
            return
        self._begin("parallel", f"num_threads({case.team_size})" if case.team_size else "")
        for loop in case.loops:
            self._loop(loop)
        if case.statements:
            self._block("single", "", case.statements)
        self._end("parallel")

    def _block(self, name: str, clauses: str, statements: list[Statement]) -> None:
        self._begin(name, clauses)
        for statement in statements:
            if isinstance(statement, Access):
                self._access(statement)
            elif isinstance(statement, Taskgroup):
                self._block("taskgroup", "", statement.body)
            elif isinstance(statement, Task):
                depends = " ".join(f"depend({kind}: token{token})" for kind, token in statement.depends)
                self._block("task", depends + " if(token0 > 0)" * statement.is_undeferred, statement.body)
            else:
                self._directive(statement)
        self._end(name)

    def _directive(self, text: str) -> None:
        self.lines.append(f"#pragma omp {text}")

    def _begin(self, name: str, clauses: str) -> None:
        self._directive(f"{name} {clauses}")
        self.lines.append("{")

    def _end(self, name: str) -> None:
        self.lines.append("}")

    def _loop(self, loop: Loop) -> None:
        values, nowait = loop.values, " nowait" * (loop.nowait and loop.is_shared_out)
        self._directive(f"{_loop_name(loop, 'for')} {_loop_clauses(loop)}{nowait}")
        test = f"i {'<=' if values.step > 0 else '>='} {values[-1]}"
        self.lines.append(f"for (int i = {values[0]}; {test}; i += {values.step}) {{")
        for access in loop.body:
            self._access(access)
        self.lines.append("}")

    def _access(self, access: Access) -> None:
        element = f"{array_name(self._number, access.array)}[{_index(access, '({} % {})', 'table[{}]')}]"
        if access.only_at is not None:
            self.lines.append(f"if (i == {access.only_at})")
        if access.width > 1:
            self.lines.append(f"for (int j = 0; j < {access.width}; j++)")
        if access.is_atomic:
            self._directive("atomic")
        self.lines.append(
            f"{element} {'+=' if access.is_atomic else '='} 1;"
            if access.writes
            else f"{{ int v = {element}; }}"
        )
        access.line = len(self.lines)


def _loop_name(loop: Loop, worksharing: str) -> str:
    return " ".join([worksharing] * loop.is_shared_out + ["simd"] * (loop.safelen is not None))


def _loop_clauses(loop: Loop) -> str:
    schedule = f"schedule({loop.schedule})" if loop.schedule and loop.is_shared_out else ""
    return f"{schedule} safelen({loop.safelen})" if loop.safelen else schedule


def _index(access: Access, remainder: str, look_up: str) -> str:
    scale, offset, divisor, modulus, is_indirect, is_thread = access.subscript
    if is_thread:
        return "omp_get_thread_num()"
    i = f"(i / {divisor})" if divisor > 1 else "i"
    index = (
        f"{offset} + ({scale}) * {remainder.format(i, modulus) if modulus else i}" if scale else f"{offset}"
    )
    index += " + j" * (access.width > 1)
    return look_up.format(index) if is_indirect else index
