"""The syntax tree of a compiled function, which is adapted before numba or the interpreter gets it."""

import ast
import builtins
import inspect
from contextlib import suppress
from enum import Enum, EnumType
from textwrap import dedent
from types import CodeType, FunctionType
from typing import Any

from inspector.compiled.registry import Function

LOCAL = object()


def tree_of(function: Function) -> ast.FunctionDef:
    """With the line numbers of its file, and with numbers in place of constants."""
    try:
        lines, start = inspect.getsourcelines(function.source)
    except OSError:
        raise function.refusal("a compiled function must be written in a file") from None
    tree = ast.parse("\n" * (start - 1) + dedent("".join(lines))).body[0]
    if not isinstance(tree, ast.FunctionDef):
        raise function.refusal("a compiled function must be written with `def`")
    tree.body = [*map(_Constants(function).visit, tree.body)]
    return tree


class _Constants(ast.NodeTransformer):
    """Works out what depends on global integers alone as Python does, before anything wraps."""

    def __init__(self, function: Function) -> None:
        self._function = function

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr) and self._is_constant(node):
            with suppress(ArithmeticError, ValueError):  # then it is raised when the code gets there
                value = eval(ast.unparse(node), {"__name__": __name__}, self._function.source.__globals__)
                if isinstance(value, int):
                    plain = value if isinstance(value, bool) else int(value)
                    return ast.copy_location(ast.Constant(plain), node)
        return self.generic_visit(node)

    def _is_constant(self, node: ast.expr) -> bool:
        match node:
            case ast.BinOp(left, _, right):
                return self._is_constant(left) and self._is_constant(right)
            case ast.UnaryOp(_, operand):
                return self._is_constant(operand)
            case ast.Attribute(owner, _, ast.Load()):  # the library's key would miss those of other owners
                is_keyed = isinstance(global_value(owner, self._function), EnumType | Enum | tuple)
                return is_keyed and isinstance(global_value(node, self._function), int)
            case ast.Name(_, ast.Load()):
                return isinstance(global_value(node, self._function), int)
        return isinstance(node, ast.Constant) and isinstance(node.value, int)


def global_value(node: ast.expr, function: Function) -> Any:
    """What a name such as `Kind.WAIT` or `tasks.run` stands for. `LOCAL` if it is no global."""
    if isinstance(node, ast.Name) and node.id not in function.source.__code__.co_varnames:
        if node.id in function.source.__code__.co_freevars:
            raise function.refusal(f"`{node.id}` belongs to an enclosing function", node.lineno)
        return function.source.__globals__.get(node.id, vars(builtins).get(node.id, LOCAL))
    if isinstance(node, ast.Attribute) and (owner := global_value(node.value, function)) is not LOCAL:
        return getattr(owner, node.attr, LOCAL)
    return LOCAL


def calling(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), [*arguments], []), arguments[0])


def rebuilt(function: Function, tree: ast.FunctionDef, scope: dict[str, Any]) -> FunctionType:
    module = ast.fix_missing_locations(ast.Module([tree], []))
    constants = compile(module, function.source.__code__.co_filename, "exec", optimize=0).co_consts
    code = next(each for each in constants if isinstance(each, CodeType) and each.co_name == tree.name)
    return FunctionType(code, scope)
