"""Compares a pass's output with that of opt, instruction by instruction. It uses none of our IR model."""

import re

from tests.oracles import run_tool

TSAN = "tsan-module,function(tsan)"
ALL_PASSES = f"function(ee-instrument),{TSAN},function(ee-instrument<post-inline>)"

_FUNCTION = re.compile(r'^define [^@]*@([-\w.$]+|"[^"]*")\(.*?^}$', re.MULTILINE | re.DOTALL)
_NAME = r'(?:[-\w.$]+|"[^"]*")'


def opt(ir, passes="verify", *flags, check=True):
    """opt verifies what it reads and what it writes. None if it fails and `check` is off."""
    result = run_tool("opt-22", "-S", f"-passes={passes}", *flags, input=ir, check=check)
    return None if result.returncode else result.stdout


def bodies(ir):
    """Each function's lines, with local names, attribute groups and metadata numbers spelled alike."""
    groups = dict(re.findall(r"^attributes (#\d+) = \{(.*)\}", ir, re.MULTILINE))
    lines = dict(re.findall(r"^(!\d+) = (?:distinct )?!DILocation\((line: \d+)", ir, re.MULTILINE))
    result = {}
    for function in _FUNCTION.finditer(ir):
        text = re.sub(r"^ *[;#].*\n| +; (preds =|No pred).*", "", function[0], flags=re.MULTILINE)
        text = re.sub(rf"^({_NAME}):", r"%\1:", text, flags=re.MULTILINE)
        names = {}
        text = re.sub(
            rf"%{_NAME}", lambda name, names=names: f"%{names.setdefault(name[0], len(names))}", text
        )
        text = re.sub(r"@(\d+|mcount\.cell[.\d]+)\b", "@unnamed", text)
        text = re.sub(r"#\d+", lambda group: groups.get(group[0], group[0]), text)
        text = re.sub(r"!\d+", lambda node: lines.get(node[0], "!"), text)
        result[function[1]] = [line for line in text.split("\n") if line]
    return result


def assert_same_functions(ours, theirs):
    """Returns how many functions it compared."""
    actual, expected = bodies(opt(ours)), bodies(theirs)
    assert actual.keys() == expected.keys()
    for name, lines in expected.items():
        assert actual[name] == lines, name
    return len(expected)
