"""What the loader is given in place of a project's library: its names, and none of its code.

resources/guest/stand_in.c connects those names to the guest.
"""

import os
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from inspector.elf.dynamic import dynamic_symbols, exported_names, needed_libraries, own_name
from inspector.elf.file import STT_FUNC, STT_TLS, Elf
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.progress import no_progress
from inspector.processes.children import Child, isolated_command
from inspector.projects.environment import AS_IT_IS, SESSION
from inspector.projects.program import identity
from inspector.resource_files import resource_path
from inspector.toolchain import host
from inspector.toolchain.backend import assemble
from inspector.toolchain.guest_code import compile_guest
from inspector.toolchain.link import link_alone
from inspector.toolchain.targets import HOST_TRIPLE

# Scripts reach these through the library's handle.
_ROUTINES = (
    "omp_set_num_threads",
    "omp_get_max_threads",
    "omp_get_num_procs",
    "omp_set_dynamic",
    "omp_get_wtime",
)
_EXPORTS_AT = 24  # in `struct stand_in`


def stand_in(path: str, program: str) -> Path:
    """`program` is the one that loads it."""
    elf = Elf.open(Path(path))
    kinds = {each.name: each.type for each in dynamic_symbols(elf)}
    is_code = {name: kinds[name] == STT_FUNC for name in exported_names(elf) if kinds[name] != STT_TLS}
    soname = own_name(elf) or Path(path).name
    if soname in needed_libraries(user := Elf.open(Path(program))):
        for symbol in dynamic_symbols(user):
            if is_code.get(symbol.name) is False:  # it is bound before any constructor runs
                cure = "build it with `inspector build` too"
                raise InputError(f"it shares {symbol.name} with {Path(path).name}; {cure}", Location(program))
    if any("omp" in name for name in needed_libraries(elf)):
        is_code = dict.fromkeys(_ROUTINES, True) | is_code
    text = _assembly(identity(path), path, is_code)
    flags = [f"-soname={name}" for name in filter(None, [own_name(elf)])]
    return link_alone([assemble(text, HOST_TRIPLE, no_progress), _connector()], flags, no_progress)


def _assembly(key: str, path: str, is_code: dict[str, bool]) -> str:
    """`dlsym` gives what an indirect function returns, which serves for a variable."""
    code, table = [], []
    for index, (name, is_function) in enumerate(is_code.items()):
        address = f".Llibrary+{_EXPORTS_AT + 16 * index + 8}(%rip)"
        kind = "function" if is_function else "gnu_indirect_function"
        body = f"movq {address}, %r11\njmp *.Llibrary(%rip)" if is_function else f"movq {address}, %rax\nret"
        code.append(f'.globl "{name}"\n.type "{name}",@{kind}\n"{name}":\n{body}')
        table.append(f".quad .Ltext{index + 2}, 0")
    return "\n".join(
        [
            ".text\n.Lconnect: leaq .Llibrary(%rip), %rdi\njmp __inspector_connect@PLT",
            *code,
            '.section .init_array,"aw"\n.balign 8\n.quad .Lconnect',
            ".data\n.balign 8\n.Llibrary: .quad 0, .Ltext0, .Ltext1",
            *table,
            ".quad 0",
            _texts([key, path, *is_code]),
        ]
    )


def _texts(texts: Sequence[str]) -> str:
    lines = (
        f".Ltext{index}: .byte {','.join(map(str, os.fsencode(text)))},0\n"
        for index, text in enumerate(texts)
    )
    return ".section .rodata\n" + "".join(lines)


def _connector() -> Path:
    library = _python_library()
    words = [library, *isolated_command(Child.HOSTED_ENGINE), library, SESSION]
    labels = "".join(f".Ltext{index}, " for index in range(len(words)))
    name = "__inspector_engine_command"
    command = f".data\n.balign 8\n.globl {name}\n{name}: .quad {labels}0\n{_texts(words)}"
    code = compile_guest(resource_path("guest", "stand_in.c"), HOST_TRIPLE, (f'-DAS_IT_IS="{AS_IT_IS}"',))
    inputs = [code, assemble(command, HOST_TRIPLE, no_progress), host.loaded_c_libraries()[0]]
    return link_alone(inputs, (), no_progress)


def _python_library() -> str:
    if getattr(sys, "frozen", False):
        raise InputError("the folder that needs no Python cannot check it in this program; install with pip")
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    for folder in (
        Path(sys.base_prefix, "lib"),
        Path(sysconfig.get_config_var("LIBDIR")),
        *host.library_folders(),
    ):
        if (folder / name).exists():
            return str(folder / name)
    raise InputError(
        f"checking it in this program needs {name}, the shared library of our own Python; install that"
    )
