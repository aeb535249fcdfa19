"""Turns guest addresses into sites, source lines and call stacks."""

from functools import cached_property

from inspector.machine import layout
from inspector.machine.base import Machine
from inspector.machine.guest import GuestThread
from inspector.model.location import Location
from inspector.toolchain.headers import is_system_file
from inspector.toolchain.merged_calls import CallPlaces
from inspector.trace.records import Site

_FRAMES_REPORTED = 64


class SiteIds(dict[int, int]):
    """Numbers a return address when it is first looked up."""

    def __init__(self, machine: Machine) -> None:
        super().__init__({0: 0})
        self._machine = machine

    def __missing__(self, address: int) -> int:
        self[address] = site = self._machine.new_site(address & (1 << layout.SITE_KIND_SHIFT) - 1)
        return site


class Symbolizer:
    """Sites keep link-time addresses, so that a trace does not depend on where the guest was loaded."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.ids = SiteIds(machine)
        self._named: dict[Location, int] = {}
        self._known: dict[int, Site] = {0: Site()}
        self._handed_over = 1

    @cached_property
    def debug_info(self) -> CallPlaces:
        return CallPlaces(self._machine.program.elf)

    @cached_property
    def runtime_address(self) -> int:
        return self._machine.symbol("__inspector_invoke") + 1

    def frames_at(self, address: int) -> tuple[Location, ...]:
        """For the instruction that ends at `address`; inlined functions come first."""
        return self.debug_info.frames_at(address - 1 - self._machine.bias)

    def symbol_at(self, address: int) -> tuple[str, int] | None:
        return self.debug_info.symbol_at(address - self._machine.bias)

    def site_of(self, location: Location) -> int:
        if location not in self._named:
            self._named[location] = self.add(Site(location=location))
        return self._named[location]

    def add(self, site: Site) -> int:
        number = self._machine.new_site(layout.PLACE_SITE << layout.SITE_KIND_SHIFT)
        self._known[number] = site
        return number

    def function_site(self, address: int) -> Site:
        """Of the function that holds `address`."""
        symbol = self.symbol_at(address)
        if symbol is None:
            return Site()
        name, offset = symbol
        linked = address - self._machine.bias
        entry = self.debug_info.function_at(linked)
        place = self.debug_info.declared(entry) if entry else Location()
        if not place.line:
            place = self.debug_info.frames_at(linked - offset)[-1]
        return Site(linked - offset, Location(place.file, place.line, name))

    def site(self, number: int) -> Site:
        if number not in self._known:
            machine = self._machine
            kind, address = divmod(int(machine.site_addresses[number]), 1 << layout.SITE_KIND_SHIFT)
            if kind == layout.FUNCTION_SITE:
                site = self.function_site(address)
            elif kind == layout.LIBRARY_SITE:
                site = Site(location=Location(function=machine.memory.string(address)))
            else:
                site = self._call_site(address)
            self._known[number] = site
        return self._known[number]

    def _call_site(self, address: int) -> Site:
        machine = self._machine
        # A microtask that ends in a tail call to the runtime returns straight into it, as on libomp.
        if address in machine.returns_to_runtime():
            return Site(self.runtime_address - machine.bias, Location(function="the OpenMP runtime"), True)
        # The runtime names a microtask by its first byte, which follows no call.
        if (symbol := self.symbol_at(address)) and not symbol[1]:
            return self.function_site(address)
        if address not in machine.user_code and self.symbol_at(address - 1) is None:
            return Site(1, Location(function="a shared library"))
        frames = self.frames_at(address)  # `std::mutex` and its like make their calls in a library's header
        return Site(
            address - machine.bias, next((f for f in frames if not is_system_file(f.file)), frames[0])
        )

    def take_new_sites(self) -> list[Site]:
        numbers = range(self._handed_over, self._machine.site_count())
        self._handed_over = numbers.stop
        return [self.site(number) for number in numbers]

    def call_stack(self, thread: GuestThread, address: int) -> tuple[Location, ...]:
        """Innermost first, for a thread whose last instruction ends at `address`."""
        machine = self._machine
        frames = machine.frames(thread.context, _FRAMES_REPORTED)
        # Code without probes leaves no frames, so only its innermost one is known.
        stack = list(self.frames_at(address)) if address in machine.unprobed_code else []
        for frame in frames:
            function = self.site(frame.site)
            holder = self.symbol_at(address - 1)
            if holder and holder[0].removesuffix(".cold") == function.location.function:
                stack += self.frames_at(address)
            else:
                stack.append(function.location)  # it called the runtime or a library, which called on
            address = int(machine.site_addresses[frame.caller])
        return tuple(stack)
