"""Compiler flags that reach the back end only as function attributes."""

from collections.abc import Sequence

from inspector.ir.attributes import Attributes, string_attribute
from inspector.passes.entry_exit import ENTRY, INLINED, SYSTEMZ_ENTRY

FENTRY_CALL, NOP_MCOUNT, RECORD_MCOUNT = "fentry-call", "mnop-mcount", "mrecord-mcount"
PROFILING = (ENTRY + INLINED, SYSTEMZ_ENTRY, FENTRY_CALL)  # the forms that -pg takes

_PROTECTORS = ("ssp", "sspstrong", "sspreq")
ATTRIBUTE_OF_FLAG = {
    "-mpacked-stack": '"packed-stack"',
    "-msoft-float": '"use-soft-float"="true"',
    "-fstack-clash-protection": '"probe-stack"="inline-asm"',
    "-fno-omit-frame-pointer": '"frame-pointer"="all"',
    "-fstack-protector": "ssp",
    "-fstack-protector-strong": "sspstrong",
    "-fstack-protector-all": "sspreq",
}
OPTION_OF_FLAG = {"-pg": "mcount", "-finstrument-functions": "hooks", "-fsanitize=thread": "tsan"}
_FEATURE_OF_FLAG = {"-mbackchain": "+backchain", "-msoft-float": "+soft-float"}


def with_flags(attributes: Attributes, flags: Sequence[str]) -> Attributes:
    """What Clang would have made of a function's attributes. The same object if no flag applies."""
    if "naked" in attributes:
        return attributes
    for flag in flags:
        if added := ATTRIBUTE_OF_FLAG.get(flag):
            attributes = attributes.changed([added], _PROTECTORS if added in _PROTECTORS else ())
        if feature := _FEATURE_OF_FLAG.get(flag):
            features = ",".join(filter(None, [attributes.get("target-features"), feature]))
            attributes = attributes.changed([string_attribute("target-features", features)])
        if flag.startswith("-march="):
            attributes = attributes.changed([string_attribute("target-cpu", flag.removeprefix("-march="))])
    if "-mfentry" in flags and any(name in attributes for name in PROFILING):
        forms = [string_attribute(name) for name in (NOP_MCOUNT, RECORD_MCOUNT) if f"-{name}" in flags]
        attributes = attributes.changed([string_attribute(FENTRY_CALL, "true"), *forms], PROFILING)
    return attributes
