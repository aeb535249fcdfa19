"""What a call's own attributes and its callee's say together."""

import re

from inspector.ir.attributes import Attributes
from inspector.ir.instructions import Call
from inspector.ir.module import Module

_GROUP = re.compile(r" (#\d+)")


def call_attributes(module: Module, call: Call) -> list[Attributes]:
    """The function attributes of the call, then those of its callee if the call is direct."""
    group = _GROUP.match(call.trailer)
    own = module.attribute_group(group[1] if group else "")
    callee = module.callables.get(call.target)
    return [own, callee.attributes] if callee else [own]


def has_attribute(module: Module, call: Call, name: str) -> bool:
    return any(name in attributes for attributes in call_attributes(module, call))


def argument_attributes(module: Module, call: Call, position: int, own: str) -> str:
    """An argument's `own` attributes, followed by those of the parameter that takes it."""
    callee = module.callables.get(call.target)
    parameters = callee.parameters if callee else []
    return f"{own} {parameters[position].attributes}" if position < len(parameters) else own


def returned_argument(module: Module, call: Call) -> str | None:
    """The argument that the call is marked to return."""
    for position, argument in enumerate(call.arguments):
        if "returned" in argument_attributes(module, call, position, argument.attributes).split():
            return argument.value
    return None
