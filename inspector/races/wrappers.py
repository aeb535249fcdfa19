"""Writes the C that stands between a program and its libraries, from the table of library calls."""

import re
from collections.abc import Iterator

from inspector.elf.imports import Imports
from inspector.library_calls.call import LibraryCall
from inspector.library_calls.table import library_call

# Our pass and ThreadSanitizer's rename the program's own calls of the functions that compilers also emit.
_RENAMED = re.compile(r"__(?:inspector|tsan)_(\w+)")
_PLAIN_NAME = re.compile(r"[\w.$]+", re.ASCII)


def wrappers(imports: Imports) -> tuple[str, list[str]]:
    """Gives the text, and the symbols that the linker must wrap. Programs with the same calls share both."""
    texts, wrapped = list[str](), []
    for symbol in sorted(filter(_PLAIN_NAME.fullmatch, imports.used)):
        number = len(texts)
        if renamed := _RENAMED.fullmatch(symbol):
            name, call = renamed[1], library_call(renamed[1])
            if call and call.is_emitted:
                is_own = name in imports.defined
                texts += [f'ALIAS("{symbol}", "{name}")'] if is_own else _wrapper(number, symbol, name, call)
            continue
        call = library_call(symbol)
        if call and call.prototype and (not call.is_emitted or "__tsan_init" in imports.used):
            texts += _wrapper(number, f"__wrap_{symbol}", call.forwards_to or f"__real_{symbol}", call)
        elif symbol in imports.called and (call is None or (call.effects and not call.prototype)):
            texts += _thunk(number, symbol, call)
        else:
            continue
        wrapped.append(symbol)
    return "\n".join([*texts, ""]), wrapped


def _wrapper(number: int, symbol: str, callee: str, call: LibraryCall) -> Iterator[str]:
    """A library's calls come here too, and do not count."""
    assert call.prototype
    result, parameters = call.prototype
    listed = [f"{kind} {name}" for kind, name in parameters] or ["void"]
    own = ", ".join([*listed[:-1], "..."] if call.forwards_to else listed)
    calling = f"callee_{number}({', '.join(name for _, name in parameters)})"
    yield f'{result} callee_{number}({", ".join(listed)}) __asm__("{callee}");'
    yield f"{result} {symbol}({own}) {{"
    yield "  const void *caller = CALLER;"
    if call.forwards_to:
        yield "  va_list values; va_start(values, format);"
    yield f"  if (!is_users(caller)) return {calling};"
    if parameters and parameters[-1].type == "va_list":
        yield "  va_list unread; va_copy(unread, values);"
    is_void = result.strip() == "void"
    yield f"  {calling};" if is_void else f"  {result} result = {calling};"
    yield from (f"  {effect};" for effect in call.effects)
    yield "}" if is_void else "  return result;\n}"


def _thunk(number: int, symbol: str, call: LibraryCall | None) -> Iterator[str]:
    if call:
        yield f"static void before_{number}(const void *caller, char **argument, const struct thunk *_) {{"
        yield from (f"  {effect};" for effect in call.effects)
        yield "}"
    yield f'THUNK({number}, "{symbol}", {f"before_{number}" if call else "note_unlisted"})'
