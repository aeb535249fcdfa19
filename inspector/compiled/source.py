"""The syntax tree of a compiled function, which is adapted before numba or the interpreter gets it."""

import ast
import builtins
import inspect
from textwrap import dedent
from types import CodeType, FunctionType
from typing import Any

from inspector.compiled.registry import Function

LOCAL = object()


def tree_of(function: Function) -> ast.FunctionDef:
    """With the line numbers of its file."""
    try:
        lines, start = inspect.getsourcelines(function.source)
    except OSError:
        raise function.refusal("a compiled function must be written in a file") from None
    tree = ast.parse("\n" * (start - 1) + dedent("".join(lines))).body[0]
    if not isinstance(tree, ast.FunctionDef):
        raise function.refusal("a compiled function must be written with `def`")
    return tree


def global_value(node: ast.expr, function: Function) -> Any:
    """What a name such as `Kind.WAIT` or `tasks.run` stands for, unless it is `LOCAL`."""
    if isinstance(node, ast.Name) and node.id not in function.source.__code__.co_varnames:
        if node.id in function.source.__code__.co_freevars:
            raise function.refusal(f"`{node.id}` belongs to an enclosing function", node.lineno)
        owner, name = vars(builtins) | function.source.__globals__, node.id
        if name in owner:
            return owner[name]
    elif isinstance(node, ast.Attribute) and (owner := global_value(node.value, function)) is not LOCAL:
        if hasattr(owner, node.attr):
            return getattr(owner, node.attr)
    else:
        return LOCAL
    raise function.refusal(f"`{ast.unparse(node)}` is not defined", node.lineno)


def calling(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), [*arguments], []), arguments[0])


def rebuilt(function: Function, tree: ast.FunctionDef, scope: dict[str, Any]) -> FunctionType:
    module = ast.fix_missing_locations(ast.Module([tree], []))
    constants = compile(module, function.source.__code__.co_filename, "exec", optimize=0).co_consts
    code = next(each for each in constants if isinstance(each, CodeType) and each.co_name == tree.name)
    return FunctionType(code, scope)
