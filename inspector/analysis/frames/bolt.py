"""What `llvm-bolt -instrument` leaves in a program: a hook in each indirect call, and a nameless runtime."""

import re
import shutil
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.frames import steps as do
from inspector.analysis.frames.steps import NONE, SCRATCH, STACK_POINTER, Step, Steps
from inspector.elf.archives import elf_files
from inspector.elf.file import SHF_EXECINSTR, SHT_RELA, STB_LOCAL, STT_FUNC, Elf, Symbol
from inspector.elf.image import Image, Section
from inspector.model.errors import InputError

_RUNTIME_SECTION, _COUNTERS = ".bolt.extra.", ".bolt.instr.counters"
_ADDED_SECTIONS = (".text.injected", _COUNTERS)
_ARCHIVE = "libbolt_rt_instr.a"
_HANDLER = bytes.fromhex("9c488b3d")  # pushfq, and a load of the runtime's hook from a variable
_LEAVES_HANDLER = bytes.fromhex("ff6424")  # a jump to the real target, which lies below the stack pointer
_PUSHED_BYTES = 24  # the first argument, the target, and the number of the call
_LONGEST_HOOK = 7  # instructions before the call
_PUSH_RDI = Step(do.ADD, STACK_POINTER, STACK_POINTER, -8), Step(do.STORE, "rdi", STACK_POINTER)
# Saves rax and the flags, increments, and restores them. A leaf first steps over its red zone.
_COUNTER = re.compile(
    rb"(\x48\x8d\x64\x24\x80)?\x50\xb8\0{4}\x9f\x50\xb8\0{4}\x0f\x90\xc0\xf0\x48\xff\x05.{4}"
    rb"(?:\x04|\x80\xc0)\x7f\x58\x9e\x58(?(1)\x48\x8d\xa4\x24\x80\0{3})",
    re.DOTALL,
)
_COUNTER_BYTES, _RED_ZONE_BYTES = 16, 128
_RELOCATED_FROM, _RELOCATED_BYTES = 2, 10  # the linker may change the opcode before a field too


class Instrumentation:
    def __init__(self, image: Image, runtime: Section) -> None:
        self._image, self._runtime = image, runtime

    @classmethod
    def of(cls, image: Image) -> "Instrumentation | None":
        runtimes = [each for each in image.sections if each.executable and _RUNTIME_SECTION in each.name]
        return cls(image, runtimes[0]) if runtimes and image.elf.section(_COUNTERS) else None

    def is_runtime(self, address: int) -> bool:
        """Whether BOLT added the code or data there."""
        section = self._image.section_at(address)
        return section is not None and (_RUNTIME_SECTION in section.name or section.name in _ADDED_SECTIONS)

    def is_handler(self, address: int) -> bool:
        """Whether it is what indirect calls go through."""
        return self.is_runtime(address) and self._image.read(address, len(_HANDLER)) == _HANDLER

    def runtime_functions(self) -> list[Symbol]:
        """With the names that they have in an installed BOLT's archive, if its code is the same."""
        for path in _archives():
            with suppress(InputError):
                for elf in elf_files(path):
                    if symbols := self._symbols_from(elf):
                        return symbols
        return []

    def untangle(self, code: bytes, addresses: list[int], steps: list[Steps]) -> None:
        """Sets counters apart from the frame, and makes two plain calls of each hooked one.

        The caller pushes three words and calls the handler, which pops them and jumps on to the target.
        """
        for found in _COUNTER.finditer(code):
            first, end = (bisect_left(addresses, addresses[0] + at) for at in found.span())
            borrow = Step(do.BORROW, number=_COUNTER_BYTES + (_RED_ZONE_BYTES if found[1] else 0))
            steps[first:end] = [(borrow,), *[()] * (end - first - 1)]
        for index, each in enumerate(steps):
            if not each or each[0].kind not in (do.CALL, do.GO, do.LOAD):
                continue
            transfer, address = each[0], addresses[index]
            if transfer.kind == do.LOAD:
                if self.is_runtime(address) and self._image.read(address, 3) == _LEAVES_HANDLER:
                    steps[index] = Step(do.RETURN), Step(do.END)
            elif not transfer.first and self.is_handler(transfer.number):
                _make_plain(steps, index)

    def _symbols_from(self, elf: Elf) -> list[Symbol]:
        for index, section in enumerate(elf.sections):
            if section.flags & SHF_EXECINSTR and section.size == len(self._runtime.data):
                theirs, ours = bytearray(elf.contents(section)), bytearray(self._runtime.data)
                tables = (each for each in elf.sections if each.type == SHT_RELA and each.info == index)
                for relocation in (each for table in tables for each in elf.relocations(table)):
                    start = relocation.offset - _RELOCATED_FROM
                    ours[start : start + _RELOCATED_BYTES] = theirs[start : start + _RELOCATED_BYTES]
                if ours == theirs:
                    return [
                        each._replace(address=self._runtime.address + each.address, binding=STB_LOCAL)
                        for each in elf.symbols
                        if each.section == index and each.type == STT_FUNC
                    ]
        return []


def _make_plain(steps: list[Steps], index: int) -> None:
    """The call at `index` follows three pushes of rdi, which holds the target in the second."""
    transfer, start = steps[index][0], max(index - _LONGEST_HOOK, 0)
    pushes = [at for at in range(start, index) if steps[at] == _PUSH_RDI][-3:]
    hook = Step(do.BORROW, number=_PUSHED_BYTES), Step(do.CALL, NONE, NONE, transfer.number)
    if len(pushes) < 3:
        steps[index] = Step(do.UNREADABLE), *steps[index]
        return
    first, fetch = pushes[0], steps[pushes[0] + 1 : pushes[1]]
    steps[first:index] = [()] * (index - first)
    # For a target on the stack, the first push is undone meanwhile, so its offset is the original's.
    steps[first] = tuple(
        replace(step, register=SCRATCH) for each in fetch for step in each if step.register == "rdi"
    )
    steps[index - 1] = (Step(transfer.kind, NONE, SCRATCH),)
    steps[index] = (*hook, Step(do.END)) if transfer.kind == do.GO else hook


def _archives() -> Iterator[Path]:
    if program := shutil.which("llvm-bolt"):
        yield from Path(program).resolve().parents[1].glob(f"lib*/{_ARCHIVE}")
    yield from Path("/usr").glob(f"lib*/{_ARCHIVE}")
    yield from Path("/usr").glob(f"lib*/llvm*/lib*/{_ARCHIVE}")
