"""The outlined body of a parallel region."""

import ctypes
from collections.abc import Sequence

from inspector.compiled.functions import compiled
from inspector.compiled.primitives import WORD, rows_at
from inspector.compiled.structs import Struct, word
from inspector.machine.guest import GuestThread
from inspector.machine.layout import CALL_ARGUMENTS
from inspector.model.errors import InputError


class Microtask(Struct):
    """The guest's function for a region's body, with its arguments."""

    function: int = word()
    takes_ids: bool = word()  # Clang's has two pointers to the thread's ids before its variables
    count: int = word()
    variables: int = word()

    def __init__(self, function: int, variables: Sequence[int], takes_ids: bool) -> None:
        if len(variables) + 2 > CALL_ARGUMENTS:
            raise InputError(f"a parallel region shares more than {CALL_ARGUMENTS - 2} variables")
        self._variables = (ctypes.c_int64 * len(variables))(*variables)
        self.function, self.takes_ids, self.count = function, takes_ids, len(variables)
        self.variables = ctypes.addressof(self._variables)

    @compiled
    def run(self, thread: GuestThread, ids: int) -> None:
        """`ids` is the address of the thread's two ids."""
        variables = rows_at(WORD, self.variables)
        if not self.takes_ids:
            thread.call(self.function, variables[0])
            return
        thread.call(self.function, ids, ids + 4)
        for index in range(self.count):
            thread.add_argument(variables[index])
