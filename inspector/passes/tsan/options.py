"""The pass's switches, under the names that LLVM gives them."""

from collections.abc import Iterable

from msgspec import Struct

from inspector.model.errors import InputError

_VALUES = {"": True, "1": True, "true": True, "0": False, "false": False}


class TsanOptions(Struct, frozen=True):
    instrument_memory_accesses: bool = True
    instrument_func_entry_exit: bool = True
    instrument_atomics: bool = True
    instrument_memintrinsics: bool = True
    handle_cxx_exceptions: bool = True
    omit_by_pointer_capturing: bool = True
    distinguish_volatile: bool = False
    instrument_read_before_write: bool = False
    compound_read_before_write: bool = False


OPTION_NAMES = {field.replace("_", "-"): field for field in TsanOptions.__struct_fields__}


def parse_options(settings: Iterable[str]) -> TsanOptions:
    """Each setting is `NAME`, `NAME=0` or `NAME=1`, with or without LLVM's `-tsan-` in front."""
    chosen = {}
    for setting in settings:
        name, _, value = setting.lower().lstrip("-").removeprefix("tsan-").partition("=")
        if name not in OPTION_NAMES:
            raise InputError(f"TSan has no option '{name}'. Its options: {', '.join(OPTION_NAMES)}")
        if value not in _VALUES:
            raise InputError(f"the TSan option {name} takes 0 or 1, not '{value}'")
        chosen[OPTION_NAMES[name]] = _VALUES[value]
    return TsanOptions(**chosen)


def switched_off(name: str) -> str:
    """The reason that a remark gives."""
    return f"the option {name} is off"
