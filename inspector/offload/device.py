"""The device as the entries see it: which constructs go to it, and running a region there."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from inspector.machine.device_codes import DEVICE_THREADS, SHARED_SCALARS
from inspector.machine.guest import Call, Request
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.offload import items
from inspector.offload.environment import Environment
from inspector.offload.faults import Faults, Launch
from inspector.offload.items import Construct, Item, Use
from inspector.offload.results import lost_results
from inspector.offload.shadow import Shadow
from inspector.offload.storage import Mapping
from inspector.openmp.core import regions
from inspector.openmp.core.state import ExplicitTask, Process, Thread, icv_set_of
from inspector.races.records import Role
from inspector.races.witness import Witness
from inspector.statements.sources import Sources

_DEFAULT = -1
_SHARING = ("unified_shared_memory", "self_maps")
_KERNEL_BYTES = 40 + 8 * SHARED_SCALARS  # `struct kernel`

Steps = Generator[Request, int, None]


class Device:
    """There is one for each process, once its guest is loaded."""

    def __init__(self, process: Process, directives: Sequence[Directive], witness: Witness) -> None:
        self._process, host = process, process.host
        self._directives = [each for each in directives if each.name.startswith("target")]
        self.shadow = Shadow(process.memory, host.address_of("__inspector_device") or 0)
        self.environment = Environment(process, self.shadow, lambda *misuse: self.faults.of_clause(*misuse))
        self.faults = Faults(host, self.environment, self.shadow, witness)
        # Of devices. It is also the host's number.
        self.count = int(os.environ.get("OMP_TARGET_OFFLOAD", "").strip().lower() != "disabled")
        self.construct_at = cache(self._find_construct)
        self.open_regions: dict[
            int, list[tuple[Construct, list[Item]]]
        ] = {}  # GCC's `target data`, by thread
        self._launches: dict[int, Launch] = {}  # by the address of the guest's record
        self._sources, self._launched = Sources(directives), set[int]()
        self._records: dict[int, int] = {}  # by thread
        self._initial_thread: Thread | None = None
        self._moved = host.address_of("__inspector_device_moved") or 0
        process.kernels = self.shadow.kernels
        if any(each.name == "requires" and any(map(each.clause, _SHARING)) for each in directives):
            self.environment.shares_memory = True
            self.shadow.share_memory()

    def begin(self, thread: Thread) -> None:
        """Before `main`, or before an earlier construct."""
        if self._initial_thread is None:
            self._initial_thread, host = thread, self._process.host
            first, end = (
                host.address_of(f"__inspector_device_variables{edge}") or 0 for edge in ("", "_end")
            )
            self.faults.threads[thread.id] = thread
            words = self._process.read_words(first, (end - first) // 8)
            use = Use(Item(0, 0, 0, 0), Construct(Location(), "declare target"), thread.id, 0)
            self.environment.declare(dict(zip(words[::2], words[1::2], strict=True)), use)

    def is_chosen(self, thread: Thread, number: int) -> bool:
        self.faults.threads[thread.id] = thread
        number = thread.task.icvs.default_device if number == _DEFAULT else number
        return self.has_number(number) and not self.launch_of(thread)

    def has_number(self, number: int) -> bool:
        return 0 <= number < self.count

    def launch_of(self, thread: Thread) -> Launch | None:
        """None on the host."""
        return self._launches.get(thread.memory.word(self._slot(thread)))

    def record_moves(self, thread: Thread) -> Steps:
        moves, self.environment.moves = self.environment.moves, []
        ordering, caller = thread.ordering, thread.return_address
        for address, size, writes, is_atomic in moves:
            if is_atomic and ordering:
                ordering.combine_begin(thread, 0, Role.COPY)
            yield Call(self._moved, (address, size, writes, caller))
            if is_atomic and ordering:
                ordering.combine_end(thread)
        thread.return_address = caller

    def launch(
        self,
        thread: Thread,
        function: int,
        listed: Sequence[Item],
        copies: dict[int, Mapping],
        arguments: Callable[[], list[int]],
        thread_limit: int,
    ) -> Steps:
        """`function` takes the address of the list of its arguments."""
        process, memory, caller = self._process, thread.memory, thread.return_address
        construct = self.construct_at(caller, "target")
        if construct.name == "target" and construct.directive and caller not in self._launched:
            self._launched.add(caller)
            for finding in lost_results(construct.directive, listed, memory, self._sources):
                process.host.report(finding)
        self.environment.enter(thread, construct, listed, [*copies.values()])
        words = arguments()
        yield from self.record_moves(thread)
        block = process.allocate(8 * len(words))
        memory.store(memory.layout(f"{len(words)}Q"), block, *words)
        if thread.id not in self._records:
            self._records[thread.id] = memory.allocate(_KERNEL_BYTES)
        record = self._records[thread.id]
        memory.store(memory.layout("5Q"), record, 1, *self._host_stacks(thread))
        memory.write(self._slot(thread), record)
        self._launches[record] = Launch(construct.place, thread, listed)
        yield from self._run(thread, Call(function, (block,)), thread_limit)
        del self._launches[record]
        memory.write(record, 0)
        memory.write(self._slot(thread), 0)
        memory.free(block)
        thread.return_address = caller
        for copy in copies.values():
            self.environment.storage.release(copy)
        self.environment.exit(thread, construct, listed)
        yield from self.record_moves(thread)

    def argument(self, item: Item, copy: Mapping | None) -> int:
        """What a region gets for the item."""
        environment = self.environment
        if item.flags & items.LITERAL:  # it may be what `use_device_addr` gave for a resident
            residents = (each for each in environment.residents if 0 <= item.base - each.device < each.size)
            return next((each.host + item.base - each.device for each in residents), item.base)
        mapping = copy or (
            environment.find(item.begin, item.size) if item.size else environment.find_pointee(item.begin)
        )
        if mapping:
            return mapping.for_code(item.base)
        if not any(each.holds_all(item.base, 1) for each in environment.residents):
            self.shadow.keep_from_device(environment.global_at(item.base))
        return item.base

    def device_address(self, base: int, begin: int) -> int | None:
        """For the host's code to hand on."""
        mapping = self.environment.find_pointee(begin)
        return (base + mapping.device - mapping.host) % 2**64 if mapping else None

    def host_address(self, address: int) -> int:
        """Of the variable that an address in the device's memory is a copy of."""
        mapping = self.environment.storage.owner_of(address)
        return address - mapping.device + mapping.host if mapping and mapping.host else address

    def _slot(self, thread: Thread) -> int:
        return self.shadow.kernels + 8 * (thread.id % DEVICE_THREADS)

    def _host_stacks(self, thread: Thread) -> Iterator[int]:
        """The frames that have led to the construct."""
        host, initial = self._process.host, self._initial_thread or thread
        yield from (thread.stack_pointer(), host.stack_bounds(thread)[1])
        yield from host.stack_bounds(initial) if initial is not thread else (0, 0)

    def _run(self, thread: Thread, call: Call, thread_limit: int) -> Steps:
        """Where it can, it makes no region, so that those inside it are outermost and cheaper to check."""
        task, region, icvs = thread.task, thread.member.region, self._process.settings.icvs
        if region.level or region.league_size or isinstance(task, ExplicitTask):
            yield from regions.on_host_device(call, thread.return_address, thread_limit, thread)
            return
        own, task.icv_set = (
            task.icv_set,
            icv_set_of(replace(icvs, thread_limit=thread_limit or icvs.thread_limit)),
        )
        yield self._process.host.stub_call(
            "__inspector_device_run", call.function, *call.arguments, thread.return_address
        )
        task.icv_set = own

    def _find_construct(self, caller: int, *names: str) -> Construct:
        """The innermost of one of these kinds. "target" stands for the combined constructs too."""
        place = self._process.host.locate(caller)
        around = (
            each
            for each in self._directives
            if each.lines.file == place.file and each.lines.first <= place.line <= each.lines.last
            if (each.name if "data" in each.name or "update" in each.name else "target") in names
        )
        if directive := max(around, key=lambda each: each.lines.first, default=None):
            return Construct(replace(directive.location, function=place.function), directive.name, directive)
        return Construct(place, names[0])
