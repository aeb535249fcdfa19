"""Runs a compiled function in the interpreter, with the same results, for debuggers and coverage."""

import ast
from typing import Any

from inspector.compiled.primitives import address_of
from inspector.compiled.registry import (
    AnyFunction,
    Compiled,
    checked,
    from_word,
    registered,
    wrapped,
)
from inspector.compiled.source import calling, global_value, rebuilt, tree_of


def interpret(function: Compiled) -> AnyFunction:
    scope, kinds, result = function.source.__globals__, function.kinds, function.result
    scope.update(__wrap__=_wrap, __min__=min, __address_of__=address_of)
    body = rebuilt(function, _Wrapping(function).visit(tree_of(function)), scope)

    def run(*arguments: Any) -> Any:
        value = checked(body(*map(checked, arguments, kinds)), result)
        return from_word(value, result) if result is bool else value

    return run


def _wrap(value: Any) -> Any:
    return wrapped(value) if isinstance(value, int) and not -(2**63) <= value < 2**63 else value


class _Wrapping(ast.NodeTransformer):
    """Makes arithmetic wrap at 64 bits. Stores into structs and rows do so by themselves."""

    def __init__(self, function: Compiled) -> None:
        self._function = function

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.body = [*map(self.visit, node.body)]
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        node.left, node.right = self.visit(node.left), self._right_operand(node.op, node.right)
        return node if isinstance(node.op, ast.BitAnd | ast.BitOr | ast.RShift) else calling("__wrap__", node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return calling("__wrap__", node) if isinstance(node.op, ast.USub) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Name):
            node.target, node.value = self.visit(node.target), self._right_operand(node.op, node.value)
            return node
        value = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
        return ast.copy_location(ast.Assign([node.target], self.visit(ast.copy_location(value, node))), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = node.func
        self.generic_visit(node)
        node.func = callee
        return calling("__wrap__", node)

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        if isinstance(registered(global_value(node, self._function)), Compiled):
            return calling("__address_of__", node)
        return self.generic_visit(node)

    visit_Attribute = visit_Name

    def _right_operand(self, operator: ast.operator, node: ast.expr) -> Any:
        """A shift by a billion would fill the memory before it is wrapped."""
        node = self.visit(node)
        return calling("__min__", node, ast.Constant(64)) if isinstance(operator, ast.LShift) else node
