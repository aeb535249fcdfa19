"""The findings of static stack analysis, and the words for its causes and paths."""

from collections.abc import Iterator, Sequence
from itertools import islice

from inspector.analysis.frames.library import THREAD_BYTES
from inspector.analysis.frames.nodes import INDIRECT
from inspector.analysis.frames.report import (
    Assumption,
    AssumptionKind,
    Cause,
    CauseKind,
    FunctionStack,
    Inflation,
    Link,
    Part,
    Role,
    StackReport,
)
from inspector.analysis.stack.libomp import WORKER_BYTES
from inspector.ir.names import short_name
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.wording import first_few, format_size

_NAMES_SHOWN = 6
_LINKS_SHOWN = 12
_LARGE_SHARE = 0.1
_CAUSES = {
    CauseKind.RECURSION: "recursion: {function} calls {callee}",
    CauseKind.DYNAMIC: "{function} allocates an amount of stack that is known only when it runs",
    CauseKind.INDIRECT: "{function} makes an indirect call whose target may lie in other files",
    CauseKind.UNPROVEN: "{function} makes an indirect call whose targets are likely, but not proven",
    CauseKind.UNKNOWN_CALLEE: "{function} calls {callee}, whose code is not here",
    CauseKind.UNREADABLE: "{function} holds an instruction that cannot be decoded",
    CauseKind.UNTIED: "{function} makes an untied task, which may start on top of any other that waits",
    CauseKind.NO_CALLS: "a .su file does not say what {function} calls",
}
_ASSUMPTIONS = {
    AssumptionKind.LIBRARY: "library code stays within its allowance, as for {}",
    AssumptionKind.SHORT_FORMATS: "{} and its like print no long double, and no field over 1,000 bytes",
    AssumptionKind.NO_ABORT: "calls that end the program, such as {}, are not followed",
    AssumptionKind.OWN_POINTERS: "no other file supplies the target of an indirect call, as in {}",
    AssumptionKind.SIGNATURES: "a structure's pointer holds a function of its declared type, as in {}",
    AssumptionKind.TABLES: "a table without a symbol ends where the next thing is referred to, as in {}",
}
_SETTINGS = {
    Role.REGION: "OMP_STACKSIZE sets a worker's stack",
    Role.TASK: "OMP_STACKSIZE sets a worker's stack",
    Role.THREAD: "pthread_attr_setstacksize sets this thread's stack",
    Role.MAIN: "`ulimit -s` sets the initial thread's stack",
}


def describe_cause(cause: Cause) -> str:
    words = _CAUSES[cause.kind]
    if cause.function == INDIRECT:
        words = words.replace(" calls ", " may reach ")
    elif cause.callee == INDIRECT:
        words = words.replace(" calls {callee}", " makes an indirect call that may lead back to it")
    return words.format(function=short_name(cause.function), callee=short_name(cause.callee))


def describe_assumption(assumption: Assumption) -> str:
    return _ASSUMPTIONS[assumption.kind].format(short_name(assumption.function))


def describe_bound(function: FunctionStack) -> str:
    return f"{'at least ' if function.causes else ''}{function.at_least:,}"


def describe_frame(function: FunctionStack) -> str:
    return f"{function.frame_bytes:,}{'+' * function.is_dynamic}"


def describe_notes(function: FunctionStack) -> str:
    assumed = ["with assumptions"] if function.assumptions and not function.causes else []
    return ", ".join([*filter(None, [function.role]), *(cause.kind for cause in function.causes), *assumed])


def describe_part(part: Part) -> str:
    origin = f", inlined from {short_name(part.inlined_from)}" if part.inlined_from else ""
    return f"{part.kind}{': ' if part.name else ''}{part.name}{origin}{' (in shared bytes)' * part.is_shared}"


def describe_path(report: StackReport, function: FunctionStack) -> str:
    links = list(islice(report.path_of(function), _LINKS_SHOWN + 1))
    words = [
        f"{short_name(link.function)} ({'indirectly, ' * link.is_indirect}{link.size:,})" for link in links
    ]
    return " -> ".join(words if len(links) <= _LINKS_SHOWN else [*words[:-1], "..."])


def unbounded_findings(report: StackReport) -> Iterator[Finding]:
    """One finding where each cause arises, and none for the callers that inherit it."""
    places = {function.name: function.location for function in report.functions}
    own_causes = [cause for cause in report.causes if cause.function in places]

    def finding(severity: Severity, message: str, names: Sequence[str]) -> Finding:
        locations = tuple(places[name] for name in dict.fromkeys(names) if name in places)
        return Finding(FindingKind.UNBOUNDED_STACK, severity, message, locations)

    for names in (cycle for cycle in report.cycles if not places.keys().isdisjoint(cycle)):
        round_trip = " -> ".join(map(short_name, [*names, names[0]]))
        first = short_name(next(name for name in names if name in places))
        if INDIRECT in names:
            yield finding(
                Severity.NOTE, f"{first} may be recursive ({round_trip}), so it has no bound", names
            )
        else:
            message = f"{first} is recursive ({round_trip}), so its stack has no bound; a run measures it"
            yield finding(Severity.WARNING, message, names)
    for cause in own_causes:
        if cause.kind is CauseKind.DYNAMIC:
            message = (
                f"{describe_cause(cause)} (alloca or a variable-length array), so its stack has no bound"
            )
            yield finding(Severity.WARNING, message, [cause.function])
    summaries = {
        CauseKind.UNKNOWN_CALLEE: "Bounds leave out the stack of callees whose code is not here: {}",
        CauseKind.INDIRECT: "Bounds leave out the unknown targets of indirect calls in {}",
        CauseKind.UNPROVEN: "Figures count only the likely targets of indirect calls in {}",
        CauseKind.UNREADABLE: "Some instructions cannot be decoded, so frames may be larger in {}",
        CauseKind.UNTIED: "Bounds leave out that untied tasks may start on top of unrelated tasks, in {}",
    }
    for kind, message in summaries.items():
        if causes := [cause for cause in own_causes if cause.kind is kind]:
            names = list(dict.fromkeys(cause.callee or cause.function for cause in causes))
            listed = first_few(names, _NAMES_SHOWN, short_name)
            yield finding(
                Severity.NOTE, message.format(listed), [cause.function for cause in causes][:_NAMES_SHOWN]
            )


def inflation_finding(inflation: Inflation, function: FunctionStack) -> Finding:
    frame = f"The frame of {short_name(function.name)} takes {function.frame_bytes} bytes"
    if not inflation.callee:
        message = (
            f"{frame}, and about {min(inflation.size, function.frame_bytes)} of them are used only "
            f"{inflation.reason}. If that buffer was inlined from a callee, mark the callee noinline; "
            "build with -g to have it named"
        )
        return Finding(FindingKind.FRAME_INFLATION, Severity.NOTE, message, (function.location,))
    callee = short_name(inflation.callee)
    buffer = f"`{inflation.variable}`" if inflation.variable else "a buffer"
    message = (
        f"{frame} because {buffer} ({inflation.size} bytes) was inlined from {callee}, "
        f"and it is used only {inflation.reason}. Mark {callee} noinline"
    )
    return Finding(
        FindingKind.FRAME_INFLATION, Severity.WARNING, message, (function.location, inflation.location)
    )


def instrumentation_finding(hook: Sequence[Link], callers: Sequence[FunctionStack]) -> Finding:
    """`hook` is the worst path of BOLT's handler for indirect calls."""
    total = sum(link.size for link in hook)
    large = [
        f"{short_name(link.function)} ({link.size:,})" for link in hook if link.size >= _LARGE_SHARE * total
    ]
    names = first_few([each.name for each in callers], _NAMES_SHOWN, short_name)
    message = (
        f"BOLT's instrumentation takes up to {total:,} bytes of the calling thread's stack at each indirect "
        f"call, as in {names}. The largest frames are in its runtime: {', '.join(large)}. "
        "Give each thread that much more stack while it is profiled"
    )
    locations = tuple(each.location for each in callers)
    return Finding(FindingKind.FRAME_INFLATION, Severity.WARNING, message, locations)


def entry_points(report: StackReport) -> list[FunctionStack]:
    """What a stack size is held against. Only a program that starts no thread has `main` held to it."""
    started = [each for each in report.functions if each.role in (Role.REGION, Role.TASK, Role.THREAD)]
    if mains := [each for each in report.functions if each.role is Role.MAIN]:
        return started or mains
    return [*started, *(each for each in report.functions if not each.is_called and not each.role)]


def overflow_findings(
    report: StackReport, held: Sequence[FunctionStack], stack_size: int
) -> Iterator[Finding]:
    for function in held:
        reserve = WORKER_BYTES if function.role in (Role.REGION, Role.TASK) else 0
        thread_local = 0 if function.role is Role.MAIN else report.thread_local_bytes
        if function.at_least + thread_local + reserve + _kept_by_glibc(function) > stack_size:
            yield _overflow(report, function, stack_size, thread_local, reserve)


def _kept_by_glibc(function: FunctionStack) -> int:
    return THREAD_BYTES if function.role is Role.THREAD else 0


def _overflow(
    report: StackReport, function: FunctionStack, stack_size: int, thread_local: int, reserve: int
) -> Finding:
    name = short_name(function.name)
    subject = f"The {function.role} {name}" if function.role not in (None, Role.MAIN) else name
    need = f"{subject} needs {describe_bound(function)} bytes of stack in the worst case"
    if thread_local:
        need += f", and {thread_local:,} more for thread-local and threadprivate data"
    if kept := _kept_by_glibc(function):
        need += f", beside the {kept:,} that glibc keeps"
    if function.at_least + thread_local + kept > stack_size:
        severity, verdict = Severity.ERROR, f"and the stack has {stack_size:,}"
    else:
        severity = Severity.WARNING
        verdict = f"which leaves less of {stack_size:,} than the {format_size(reserve)} that libomp may take"
    setting = f"; {_SETTINGS[function.role]}" if function.role else ""
    evidence = (Evidence(describe_path(report, function)),)
    return Finding(
        FindingKind.STACK_OVERFLOW,
        severity,
        f"{need}, {verdict}{setting}",
        (function.location,),
        evidence=evidence,
    )
