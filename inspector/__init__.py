"""IR Inspector: instrument a program, run it on a simulated OpenMP runtime, and watch.

`__init__.pyi` lists the public names. Every process imports this file, so each name loads its module only
when it is first used.
"""

from functools import cache
from importlib import import_module


@cache
def _homes():
    import ast

    with open(f"{__file__}i", "rb") as stub:  # noqa: PTH123
        imports = [node for node in ast.parse(stub.read()).body if isinstance(node, ast.ImportFrom)]
    return {each.asname or each.name: (node.module, each.name) for node in imports for each in node.names}


def __getattr__(name):
    if name == "__all__":
        return __dir__()
    if name.startswith("_") or name not in _homes():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _homes()[name]
    return getattr(import_module(module), attribute)


def __dir__():
    return sorted(_homes())
