"""Names a function or a class without importing it, for code that must start quickly.

    if TYPE_CHECKING:
        import inspector.jobs.build
    else:
        from inspector.late import package as inspector

`inspector.jobs.build.build` then imports its module when it is called, and can be pickled. mypy sees the real
function, and import-linter the real import.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any


class _Name:
    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> "_Name":
        if name.startswith("_"):  # as pickle and Qt ask for
            raise AttributeError(name)
        return _Name(f"{self._path}.{name}")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return imported(self)(*arguments, **keywords)


def imported(function: Callable[..., Any]) -> Callable[..., Any]:
    """What a late name stands for. Any other function stands for itself."""
    if isinstance(function, _Name):
        module, _, name = function._path.rpartition(".")
        function = getattr(import_module(module), name)
    return function


package = _Name("inspector")
