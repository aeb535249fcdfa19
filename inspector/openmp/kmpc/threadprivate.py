"""`threadprivate` variables of code that was built without thread-local storage."""

from inspector.machine.guest import Call, Routine
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve


class Variables:
    """By the address of the original, which the initial thread uses."""

    def __init__(self, process: Process) -> None:
        self.constructors: dict[int, int] = {}
        self.destructors: dict[int, int] = {}
        self.first_values: dict[int, bytes] = {}
        self.copies: dict[tuple[int, int], int] = {}  # by thread too


@serve("__kmpc_threadprivate_register", "ppppp")
def register(
    thread: Thread, ident: int, original: int, constructor: int, copier: int, destructor: int
) -> None:
    variables = thread.process.part(Variables)
    variables.constructors[original], variables.destructors[original] = constructor, destructor


@serve("__kmpc_threadprivate __kmpc_threadprivate_cached", "pipp")
def copy_of(thread: Thread, ident: int, gtid: int, original: int, size: int) -> Routine | int:
    thread.identify()
    return followed_copy_of(thread, ident, gtid, original, size)


@serve("__inspector_threadprivate", "pipp")
def followed_copy_of(thread: Thread, ident: int, gtid: int, original: int, size: int) -> Routine | int:
    """For code in which a Check's pass has marked all that depends on the result."""
    variables = thread.process.part(Variables)
    return variables.copies.get((thread.id, original)) or _make_copy(thread, variables, original, size)


def _make_copy(thread: Thread, variables: Variables, original: int, size: int) -> Routine:
    memory = thread.memory
    first_value = variables.first_values.setdefault(original, bytes(memory.view(original, size)))
    copy = variables.copies[thread.id, original] = thread.process.allocate(size) if thread.id else original
    if copy != original:
        if constructor := variables.constructors.get(original):
            yield Call(constructor, (copy,))
        else:
            memory.view(copy, size)[:] = first_value
        if destructor := variables.destructors.get(original):
            thread.copy_destructors.append(Call(destructor, (copy,)))
    return copy
