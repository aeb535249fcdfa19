"""The device data environment, by OpenMP 5.2's rules for the `map` clause (section 5.8.3)."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from math import inf
from typing import NamedTuple

from inspector.machine.device_codes import BYTE_ABSENT, BYTE_STALE, BYTE_UNSET, IS_LINK
from inspector.machine.memory import GuestError
from inspector.offload import items
from inspector.offload.items import Construct, Item, Use
from inspector.offload.shadow import Shadow
from inspector.offload.storage import Mapping, Storage
from inspector.openmp.core.state import Process, Thread


class Misuse(Enum):
    """Of a clause, whatever the code goes on to access."""

    NOT_PRESENT = auto()
    EXTENDS_MAPPING = auto()
    EXCEEDS_VARIABLE = auto()


class Move(NamedTuple):
    """Bytes that a clause read or wrote, for the race detector."""

    address: int
    size: int
    writes: bool
    is_atomic: bool  # the copies that reference counts decide on do not race with each other


class Loss(NamedTuple):
    """How the host came to hold faulty bytes."""

    mapping: Mapping
    use: Use
    state: int  # `BYTE_STALE` if its value was overwritten, `BYTE_UNSET`, or 0 if nothing was copied
    writer: int  # of the value that was lost
    to_device: bool = False
    parts: Sequence[Use] = ()  # all of that construct's items in the mapping

    def use_at(self, address: int) -> Use:
        """A mapper, or a list of members, may treat each part in its own way."""
        holding = (each for each in self.parts if 0 <= address - each.item.begin < each.item.size)
        return min(holding, key=lambda each: each.item.size, default=self.use)


class Environment:
    def __init__(
        self, process: Process, shadow: Shadow, misuse: Callable[[Misuse, Use, Mapping | None, int], None]
    ) -> None:
        self._host, self._memory, self._shadow, self._misuse = process.host, process.memory, shadow, misuse
        self.storage = Storage(process, shadow)
        self.shares_memory = False
        self.moves: list[Move] = []  # the caller takes them
        self.losses: dict[tuple[int, int], Loss] = {}  # the latest last
        self.residents: list[Mapping] = []
        self._begins: list[int] = []
        self._mappings: list[Mapping] = []
        self._constants = range(*(self._host.address_of(name) or 0 for name in ("__ehdr_start", "_etext")))

    def declare(self, variables: dict[int, int], use: Use) -> None:
        """The sizes of the `declare target` variables, by address."""
        for address, coded in variables.items():
            if (size := coded & ~IS_LINK) and address not in self._constants and not self.shares_memory:
                origin = use._replace(item=Item(address, address, size, items.TO))
                mapping = Mapping(
                    address, size, origin, self._memory.allocate(size), count=inf, is_resident=True
                )
                self.residents.append(mapping)
                if coded & IS_LINK:
                    self._shadow.fill(address, size, 0)
                    self._shadow.fill(mapping.device, size, BYTE_ABSENT)
                else:
                    self.add(mapping)
                    self.storage.transfer(mapping, address, size, True)
        self._shadow.list_residents([(each.host, each.device, each.size) for each in self.residents])

    def find(self, begin: int, size: int = 0) -> Mapping | None:
        """One that overlaps the section."""
        index = bisect_right(self._begins, begin)
        if index and begin < (before := self._mappings[index - 1]).host + before.size:
            return before
        return (
            self._mappings[index]
            if index < len(self._begins) and self._begins[index] < begin + size
            else None
        )

    def find_pointee(self, pointer: int) -> Mapping | None:
        """A pointer may also be the base of a section that begins further on."""
        index = bisect_right(self._begins, pointer)
        later = (each for each in self._mappings[index : index + 1] if each.origin.item.base <= pointer)
        return self.find(pointer) or (next(later, None) if pointer else None)

    def associated(self, address: int) -> Mapping | None:
        """By an address in a block from `omp_target_alloc`."""
        return next(
            (each for each in self._mappings if not each.span and 0 <= address - each.device < each.size),
            None,
        )

    def add(self, mapping: Mapping) -> None:
        index = bisect_right(self._begins, mapping.host)
        self._begins.insert(index, mapping.host)
        self._mappings.insert(index, mapping)
        self._shadow.pair(mapping.host, mapping.device, mapping.size)
        mapping.is_paired = True

    def remove(self, mapping: Mapping, use: Use, parts: Iterable[Use] = ()) -> None:
        index = bisect_right(self._begins, mapping.host) - 1
        del self._begins[index], self._mappings[index]
        mapping.ending, writer = use, self._shadow.last_writer(mapping.device)
        if self.storage.part(mapping):
            self._note_loss(Loss(mapping, use, 0, writer, parts=[*parts]))

    def copy_privately(
        self, thread: Thread, construct: Construct, listed: Sequence[Item]
    ) -> dict[int, Mapping]:
        """By the index of their item."""
        copies = {}
        for index, item in enumerate(listed):
            if item.flags & items.PRIVATE and item.size and item.begin:
                begin = item.base if item.flags & items.ATTACH else item.begin
                copies[index] = copy = Mapping(
                    begin, item.size, Use(item, construct, thread.id, thread.clock)
                )
                is_copied = bool(item.flags & (items.TO | items.ATTACH))
                self.storage.allocate(copy, is_copied, is_private=True)
                if is_copied:
                    self.storage.transfer(copy, begin, item.size, True)
        return copies

    def enter(
        self, thread: Thread, construct: Construct, listed: Sequence[Item], copies: Sequence[Mapping] = ()
    ) -> None:
        counted, new = set[Mapping](), set[Mapping]()
        stored = [each for each in listed if each.has_storage and each.begin and not self.shares_memory]
        for item in sorted(stored, key=lambda each: -each.size):  # a whole before its parts
            use = Use(item, construct, thread.id, thread.clock)
            mapping = self.find(item.begin, item.size)
            if item.flags & items.IF_PRESENT and not (mapping and mapping.holds_all(item.begin, item.size)):
                continue
            if mapping is None:
                new.add(mapping := self._create(use))
            elif mapping not in new and not mapping.holds_all(item.begin, item.size):
                self._refuse_extension(use, mapping)
            if mapping not in counted and not item.flags & items.IF_PRESENT:
                counted.add(mapping)
                mapping.holds += bool(item.flags & items.HOLD)
                mapping.count += not item.flags & items.HOLD
            if item.flags & items.TO and (mapping in new or item.flags & items.ALWAYS):
                self._move(mapping, use, True, mapping not in new or construct.stands_alone, mapping in new)
            elif item.flags & items.TO:
                mapping.latest = use
        for item in listed:
            if item.flags & items.ATTACH:
                self._attach(item, copies, new)

    def exit(self, thread: Thread, construct: Construct, listed: Sequence[Item]) -> None:
        found: list[tuple[Mapping, Use]] = []
        for item in listed:
            if item.flags & (items.LITERAL | items.PRIVATE | items.ATTACH | items.IF_PRESENT):
                continue
            use = Use(item, construct, thread.id, thread.clock)
            if not (item.size or construct.stands_alone):  # it was only looked up
                continue
            if mapping := self.find(item.begin, item.size):
                found.append((mapping, use))
                if item.flags & items.FROM and not mapping.holds_all(item.begin, item.size):
                    self._refuse_extension(use, mapping)
            elif item.flags & items.PRESENT and construct.stands_alone and not self.shares_memory:
                self._misuse(Misuse.NOT_PRESENT, use, None, 0)
        # Of a mapping's items, the largest names it best, unless the compiler added that one.
        named = dict(
            sorted(
                found,
                key=lambda pair: (bool(pair[1].item.flags & (items.TO | items.FROM)), pair[1].item.size),
            )
        )
        for mapping, use in named.items():
            if use.item.flags & items.HOLD:
                mapping.holds -= 1
            else:
                mapping.count = max(mapping.count - 1, 0)
        for mapping, use in found:
            if use.item.flags & items.DELETE and mapping.count != inf:
                mapping.count = 0
        for mapping, use in found:
            ends = not (mapping.count or mapping.holds)
            if use.item.flags & items.FROM and (ends or use.item.flags & items.ALWAYS):
                self._move(mapping, use, False, construct.stands_alone or not ends)
            elif use.item.flags & items.FROM:
                mapping.kept = use
        for mapping, use in named.items():
            if not (mapping.count or mapping.holds):
                self.remove(mapping, use, (part for each, part in found if each is mapping))
                self.storage.release(mapping)

    def update(self, thread: Thread, construct: Construct, listed: Sequence[Item]) -> None:
        for item in listed:
            if item.has_storage and item.flags & (items.TO | items.FROM) and not self.shares_memory:
                use = Use(item, construct, thread.id, thread.clock)
                if mapping := self.find(item.begin, item.size):
                    if not mapping.holds_all(item.begin, item.size):
                        self._refuse_extension(use, mapping)
                    self._move(mapping, use, bool(item.flags & items.TO), True)
                elif item.flags & items.PRESENT:
                    self._misuse(Misuse.NOT_PRESENT, use, None, 0)

    def loss_at(self, address: int) -> Loss | None:
        return next(
            (each for each in reversed(self.losses.values()) if each.mapping.holds_all(address, 1)), None
        )

    def global_at(self, address: int) -> range:
        """Empty unless a variable of the program's holds the address."""
        if address in self._constants or not (symbol := self._host.symbol_at(address)):
            return range(0)
        start = address - symbol[1]

        def is_beyond(at: int) -> bool:
            return self._host.symbol_at(at) != (symbol[0], at - start)

        return range(start, address + bisect_right(range(address, address + (1 << 40)), False, key=is_beyond))

    def _create(self, use: Use) -> Mapping:
        item = use.item
        if item.flags & items.PRESENT:
            self._misuse(Misuse.NOT_PRESENT, use, None, 0)
        size = self._shadow.bytes_in_block(item.begin, item.size)
        if (symbol := self._host.symbol_at(item.begin)) and item.begin not in self._constants:
            is_whole = self._host.symbol_at(item.begin + size - 1) == (symbol[0], symbol[1] + size - 1)
            size = size if is_whole else self.global_at(item.begin).stop - item.begin
        if item.flags & (items.TO | items.FROM) and not self._memory.peek(item.begin + size - 1, 1):
            section = range(item.begin, item.begin + size)
            if not (size := bisect_right(section, False, key=lambda at: not self._memory.peek(at, 1))):
                raise GuestError(item.begin)
        if size < item.size:
            self._misuse(Misuse.EXCEEDS_VARIABLE, use, None, size)
        mapping = Mapping(item.begin, size, use)
        if linked := next((each for each in self.residents if each.holds_all(item.begin, size)), None):
            mapping.device, mapping.is_resident = linked.device + item.begin - linked.host, True
            self.storage.unset(mapping)
        else:
            self.storage.allocate(mapping, bool(item.flags & items.TO))
        self.add(mapping)
        return mapping

    def _refuse_extension(self, use: Use, mapping: Mapping) -> None:
        """An implicit map takes whatever part is there."""
        if not use.item.flags & items.IMPLICIT and use.item[1:3] != mapping.origin.item[1:3]:
            self._misuse(Misuse.EXTENDS_MAPPING, use, mapping, 0)

    def _move(
        self, mapping: Mapping, use: Use, to_device: bool, is_plain: bool, is_new: bool = False
    ) -> None:
        begin = max(use.item.begin, mapping.host)
        size = min(use.item.begin + use.item.size, mapping.host + mapping.size) - begin
        writer = self._shadow.last_writer(mapping.device if to_device else mapping.host)
        faults = self.storage.transfer(mapping, begin, size, to_device)
        if faults & BYTE_STALE or (faults and not to_device):
            self._note_loss(
                Loss(mapping, use, BYTE_STALE if faults & BYTE_STALE else BYTE_UNSET, writer, to_device)
            )
        mapping.latest, mapping.kept = (None, mapping.kept) if to_device else (mapping.latest, None)
        if use.item.flags & items.IF_PRESENT or (
            use.item.flags & items.MEMBER_OF and use.item.flags & items.ALWAYS
        ):
            return  # a Fortran descriptor, which each construct refreshes
        self.moves.append(Move(begin, size, not to_device, use.construct.name != "target update"))
        directive = use.construct.directive
        if (
            is_plain
            and not mapping.is_resident
            and (not is_new or (directive and directive.clause("nowait")))
        ):
            self.moves.append(
                Move(mapping.for_code(begin), size, to_device, use.construct.name != "target update")
            )

    def _note_loss(self, loss: Loss) -> None:
        key = loss.mapping.host, loss.mapping.size
        self.losses.pop(key, None)
        self.losses[key] = loss

    def _attach(self, item: Item, copies: Sequence[Mapping], new: set[Mapping]) -> None:
        private = next((each for each in copies if each.holds_all(item.base, 8)), None)
        descriptor = next((each for each in copies if private and each.holds_all(item.begin, 1)), None)
        holder, pointee = private or self.find(item.base), descriptor or self.find_pointee(item.begin)
        if not (holder and holder.holds_all(item.base, 8) and pointee):
            return
        if private or holder in new or pointee in new or item.flags & items.ALWAYS:
            offset = item.base - holder.host
            host, device = (side + offset for side in self.storage.sides(holder))
            if item.size > 8 and holder.holds_all(item.base, item.size):  # the rest of a descriptor
                self.storage.transfer(holder, item.base + 8, item.size - 8, True)
            self._memory.store(self._memory.layout("Q"), device, pointee.for_code(self._memory.word(host)))
            holder.pointers.add(offset)
            for address in (device,) if private else (device, host):
                self._shadow.fill(address, 8, 0)
