"""The outlined body of a parallel region."""

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.structs import Struct, word, words
from inspector.machine.guest import GuestThread
from inspector.machine.layout import CALL_ARGUMENTS
from inspector.model.errors import InputError

_MOST_VARIABLES = CALL_ARGUMENTS - 2


class Microtask(Struct):
    """The guest's function for a region's body, with its arguments."""

    function: int = word()
    takes_ids: bool = word()  # Clang's has two pointers to the thread's ids before its variables
    count: int = word()
    variables: list[int] = words(_MOST_VARIABLES)

    @compiled
    def bind(self, function: int, data: int, takes_ids: bool) -> None:
        self.function, self.takes_ids, self.count, self.variables[0] = function, takes_ids, 1, data

    @compiled
    def bind_arguments(self, function: int, caller: GuestThread, first: int, count: int) -> None:
        """Its variables are these arguments of the call being served."""
        if count > _MOST_VARIABLES:
            _refuse_variables()
        self.function, self.takes_ids, self.count = function, True, count
        for index in range(count):
            self.variables[index] = caller.argument(first + index)

    @compiled
    def run(self, thread: GuestThread, ids: int) -> None:
        """`ids` is the address of the thread's two ids."""
        if not self.takes_ids:
            thread.call(self.function, self.variables[0])
            return
        thread.call(self.function, ids, ids + 4)
        for index in range(self.count):
            thread.add_argument(self.variables[index])


@interpreted
def _refuse_variables() -> None:
    raise InputError(f"a parallel region shares more than {_MOST_VARIABLES} variables")
