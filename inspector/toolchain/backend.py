"""From IR to optimised IR, to assembly, and to an object."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from inspector.ir.declarations import with_last_declarations
from inspector.ir.triples import architecture, uses_elf
from inspector.model.errors import InputError
from inspector.model.progress import Progress, no_progress
from inspector.toolchain.cache import cached, file_digest, file_stamp
from inspector.toolchain.compiler import (
    EMBEDDED_MAJOR_VERSION,
    NO_PASSES,
    TO_IR,
    Compiler,
    Tool,
    find_compiler,
    relocatable,
)
from inspector.toolchain.optimiser import Optimise
from inspector.toolchain.process import run_checked
from inspector.toolchain.targets import is_host, is_s390x, refuse_other_s390x
from inspector.toolchain.text import read_text, write_text

_DECLARED_LOCAL = re.compile(r"(\n(?:declare (?:!dbg !\d+ )?|@\S+ = external ))dso_local ")
_DEFINED_LOCAL = re.compile(r"^((?:define|@\S+ =) (?:\w+ )?)dso_local ", re.MULTILINE)
_EMISSION_KIND = re.compile(r"^(!\d+ = distinct !DICompileUnit\(.*emissionKind: )\w+", re.MULTILINE)
_GNU_DIALECT = re.compile(r'\.ident\s+"GCC|\.machinemode\s')
_PIE_LEVEL = re.compile(r'(!"PIE Level", i32 )\d')


def optimiser(triple: str, flags: Sequence[str], compiler: str | None, progress: Progress) -> Optimise:
    """Runs Clang's own pipeline. `flags` hold the level, as in `Unit.codegen_flags`."""

    def optimise(ir: str, part: tuple[str, ...]) -> str:
        clang = optimising_tool(triple, flags, compiler, part)
        output = _run(clang, ir, (".ll", ".ll"), "Optimising", progress)
        return read_text(output).partition("\n")[2]  # the first line names a temporary file

    return optimise


def optimising_tool(triple: str, flags: Sequence[str], compiler: str | None, part: Sequence[str]) -> Tool:
    return _clang(compiler, triple, *flags, *part, *TO_IR)


def code_generator(ir: str, triple: str, flags: Sequence[str], compiler: str | None) -> tuple[Tool, str]:
    """Also the IR as that must be given it."""
    ir = with_last_declarations(ir)
    if is_host(triple):
        ir = _fit_for_shared_object(ir)
    elif "-zos" in triple:  # LLVM 22 crashes when it writes debug information for z/OS
        ir = _EMISSION_KIND.sub(r"\1NoDebug", ir)
    return _clang(
        compiler, triple, *relocatable(triple, "-fPIC"), *flags, *NO_PASSES, "-fno-addrsig", "-S"
    ), ir


def ir_to_assembly(
    ir: str,
    triple: str,
    flags: Sequence[str] = ("-O2",),
    compiler: str | None = None,
    progress: Progress = no_progress,
) -> str:
    """Generates code for the IR as it stands. `flags` are `Unit.codegen_flags`."""
    clang, ir = code_generator(ir, triple, flags, compiler)
    assembly = read_text(_run(clang, ir, (".ll", ".s"), "Generating code", progress))
    # LLVM 22 places the loop that probes a large frame in file 1, also in a unit that has only file 0.
    return assembly if "\t.file\t1 " in assembly else assembly.replace("\t.loc\t1 0 0", "\t.loc\t0 0 0")


def ir_file_to_assembly(
    path: Path, triple: str, flags: Sequence[str], compiler: Compiler, progress: Progress
) -> str:
    """The work of a Clang that is too old for the IR that we print, on the user's file as it is."""
    command = [*compiler.for_target(triple), "-w", *relocatable(triple, "-fPIC"), *flags, *NO_PASSES, "-S"]

    def produce(output: Path) -> None:
        run_checked([*command, "-x", "ir", path, "-o", output], f"Compiling {path.name}", progress)

    return read_text(cached((command, compiler.stamp, file_digest(path)), ".s", produce))


def assemble(assembly: str, triple: str, progress: Progress = no_progress, path: str = "") -> Path:
    """An object from Clang's or GCC's assembly. `path` is the file that the text is, for errors to name."""
    refuse_other_s390x(triple, path)
    if not uses_elf(triple):
        raise InputError(f"stack analysis reads ELF code, and {triple} has another format")
    if path:
        assembly = f"# 1 {json.dumps(path, ensure_ascii=False)}\n{assembly}"
    # Whether the CPU has an instruction is for the machine to say, when it meets one.
    newest_cpu = ["-march=arch15"] if is_s390x(triple) else []
    assembler = _clang(None, triple, *newest_cpu, "-c")
    if _GNU_DIALECT.search(assembly):
        if gnu_as := shutil.which("as" if is_host(triple) else f"{architecture(triple)}-linux-gnu-as"):
            assembler = Tool([gnu_as, "-W"], file_stamp(Path(gnu_as)))
        else:
            assembly = without_gnu_extensions(assembly)
    return _run(assembler, assembly, (".s", ".o"), "Assembling", progress)


def without_gnu_extensions(assembly: str) -> str:
    """GCC's output, as LLVM's assembler takes it. Location views only refine variables' ranges."""
    views = "".join(
        f"{name} = 0\n" for name in re.findall(r"^\s*\.loc .* view (\.\w+)", assembly, re.MULTILINE)
    )
    # LLVM gives no number to a file that has the name of file 0.
    assembly = re.sub(r'^(\s*\.file 0 "[^"]*") "[^"]*"', r'\1 "<unit>"', assembly, flags=re.MULTILINE)
    assembly = re.sub(r"^(\s*\.loc .*) view \S+", r"\1", assembly, flags=re.MULTILINE)
    return (
        re.sub(r"^\s*\.(?:machinemode|machine|gnu_attribute)\s.*", "", assembly, flags=re.MULTILINE) + views
    )


def _fit_for_shared_object(ir: str) -> str:
    """Changes as little as it can, so that the code stays what an executable would hold.

    An executable's code links into a `-Bsymbolic` shared object, except where it counts on copy relocations
    or on the executable's own thread-local block.
    """
    ir = _DECLARED_LOCAL.sub(r"\1", ir)
    if " thread_local" in ir:
        ir = _PIE_LEVEL.sub(r"\g<1>0", _DEFINED_LOCAL.sub(r"\1", ir)).replace(
            "thread_local(localexec)", "thread_local"
        )
    return ir


def _clang(name: str | None, triple: str, *arguments: str) -> Tool:
    compiler = find_compiler(name)
    if not compiler.is_clang or compiler.major_version < EMBEDDED_MAJOR_VERSION:  # it cannot read our IR
        compiler = find_compiler(None)
    command = [*compiler.for_target(triple), "-w", "-fno-color-diagnostics", "-fno-crash-diagnostics"]
    return Tool([*command, *arguments], compiler.stamp)


def _run(tool: Tool, text: str, suffixes: tuple[str, str], activity: str, progress: Progress) -> Path:
    def produce(output: Path) -> None:
        source = write_text(output.with_name(f"input{suffixes[0]}"), text)
        try:
            run_checked([*tool.command, source, "-o", output], activity, progress)
        except InputError as error:
            if error.location is None or error.location.file != str(source):
                raise
            # The file is about to vanish, so quote its line.
            line = text.split("\n")[min(error.location.line - 1, text.count("\n"))].strip()
            raise InputError(f"{error.message}, in `{line[:200]}`") from None

    return cached((*tool, text), suffixes[1], produce)
