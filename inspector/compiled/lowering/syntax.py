"""Refuses the syntax and the globals that numba would not compile rightly, and resolves the other globals."""

import ast
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from inspector.compiled import primitives
from inspector.compiled.lowering.references import NULL
from inspector.compiled.registry import Compiled, registered
from inspector.compiled.source import LOCAL, calling, global_value, rebuilt, tree_of

_ALLOWED = (
    *(ast.Assign, ast.AugAssign, ast.For, ast.While, ast.If, ast.Pass, ast.Break, ast.Continue, ast.Expr),
    *(ast.BoolOp, ast.BinOp, ast.IfExp, ast.Compare, ast.Attribute, ast.Subscript, ast.Name, ast.Tuple),
    *(ast.UnaryOp, ast.expr_context, ast.boolop, ast.operator, ast.unaryop, ast.cmpop),
)
_BUILTINS = (abs, bool, int, max, min, range)


def for_numba(function: Compiled) -> FunctionType:
    tree, resolver = tree_of(function), _Resolver(function)
    tree.body = [*map(resolver.visit, tree.body[ast.get_docstring(tree) is not None :])] or [ast.Pass()]
    return rebuilt(function, tree, resolver.scope)


class _Resolver(ast.NodeTransformer):
    def __init__(self, function: Compiled) -> None:
        self._function = function
        self.scope: dict[str, Any] = {"__name__": function.source.__module__}
        self.scope.update(__null__=NULL, __address_of__=primitives.address_of)

    def generic_visit(self, node: Any) -> Any:
        if not isinstance(node, _ALLOWED):
            self._refuse(node)
        if isinstance(getattr(node, "op", None), ast.Div | ast.Pow | ast.MatMult):
            self._refuse(node, "it has only integers")
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if node.value is None:  # numba's optional types would give a link two ways of being None
            return ast.copy_location(ast.Name("__null__", ast.Load()), node)
        return node if isinstance(node.value, int) else self._refuse(node, "it has only integers")

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Invert):  # numba takes `~True` for `not True`
            return ast.copy_location(ast.BinOp(ast.Constant(-1), ast.Sub(), self.visit(node.operand)), node)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.visit(ast.copy_location(plain, node))

    def visit_Return(self, node: ast.Return) -> ast.AST:
        is_none = isinstance(node.value, ast.Constant) and node.value.value is None
        node.value = None if is_none or not node.value else self.visit(node.value)
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test, node.msg = self.visit(node.test), node.msg and self._text_or_word(node.msg)
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        error = node.exc or self._refuse(node)
        call = error if isinstance(error, ast.Call) else ast.copy_location(ast.Call(error, [], []), error)
        kind = global_value(call.func, self._function)
        if node.cause or call.keywords or not (isinstance(kind, type) and issubclass(kind, Exception)):
            self._refuse(node, "raise a class of exception, with positional arguments")
        call.func, call.args = self._named(call.func, kind), [*map(self._text_or_word, call.args)]
        node.exc = call
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = global_value(node.func, self._function)
        is_primitive = isinstance(callee, FunctionType) and callee.__module__ == primitives.__name__
        if not (callee is LOCAL or is_primitive or registered(callee) or callee in _BUILTINS):
            self._refuse(node.func, "mark it as `compiled` or `interpreted`")
        if any(not each.arg or is_primitive or callee in _BUILTINS for each in node.keywords):
            self._refuse(node, "pass the arguments by position")
        node.func = self.visit(node.func) if callee is LOCAL else self._named(node.func, callee)
        node.args = [*map(self._text_or_word if callee is primitives.call_c else self.visit, node.args)]
        for keyword in node.keywords:
            keyword.value = self.visit(keyword.value)
        return node

    def visit_Name(self, node: ast.Name | ast.Attribute) -> Any:
        value = global_value(node, self._function)
        if value is LOCAL:
            if isinstance(node, ast.Name) and node.id not in self._function.source.__code__.co_varnames:
                self._refuse(node, "it is not defined")
            return self.generic_visit(node)
        if isinstance(registered(value), Compiled):
            return calling("__address_of__", self._named(node, value))
        if isinstance(node, ast.Attribute):
            self._refuse(node, "import it by name")
        is_integers = isinstance(value, tuple) and all(type(each) is int for each in value)
        if not (is_integers or isinstance(value, np.dtype)):
            self._refuse(node, "a global must be an integer, a tuple of integers or a dtype")
        return self._named(node, value)

    visit_Attribute = visit_Name

    def _text_or_word(self, node: ast.expr) -> Any:
        return node if isinstance(node, ast.Constant) and isinstance(node.value, str) else self.visit(node)

    def _named(self, node: ast.expr, value: object) -> ast.Name:
        self.scope[name := ast.unparse(node)] = value
        return ast.copy_location(ast.Name(name, ast.Load()), node)

    def _refuse(self, node: Any, advice: str = "") -> NoReturn:
        text = ast.unparse(node).partition("\n")[0]
        raise self._function.refusal(
            f"compiled code cannot use `{text}`{advice and '; '}{advice}", node.lineno
        )
