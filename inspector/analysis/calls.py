"""How often each function of a trace was called."""

from collections import Counter

from msgspec import Struct

from inspector.trace.trace import Trace


class FunctionReport(Struct, frozen=True):
    name: str
    calls: int
    self_seconds: float | None


def called_functions(trace: Trace) -> list[FunctionReport]:
    calls, seconds = Counter[str](), dict[str, float]()
    for call in trace.call_counts:
        calls[trace.function_name(call.callee)] += call.count
    for site, time in trace.self_seconds.items():
        seconds[trace.function_name(site)] = seconds.get(trace.function_name(site), 0) + time
    names = sorted({*calls, *seconds}, key=lambda name: (-calls[name], name))
    return [FunctionReport(name, calls[name], seconds.get(name)) for name in names]
