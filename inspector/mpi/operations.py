"""The calls that move data: their parameters, and which parts of their buffers they read and write."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from inspector.machine.memory import Memory

INTEGERS = frozenset(("count", "send_count", "receive_count", "peer", "tag", "root"))


class Span(NamedTuple):
    address: int
    elements: int
    datatype: int
    writes: bool
    first: int = 0  # in elements


class Group(NamedTuple):
    """The caller's place in a communicator."""

    rank: int
    size: int
    in_place: int  # the address MPI_IN_PLACE
    memory: Memory

    def integers(self, address: int) -> list[int]:
        return [*self.memory.load(self.memory.layout(f"{self.size}i"), address)]


Spans = Callable[[Any, Group], Iterable[Span]]


class Operation(NamedTuple):
    """The nonblocking form has a request as one more parameter."""

    parameters: Sequence[str]
    spans: Spans | None  # None if they are not known
    is_collective: bool = True


def _blocks(call: Any, side: str, group: Group, own: bool | None = None) -> Iterator[Span]:
    """One for each rank. In place, the caller's `own` block is only read (False) or left alone (None)."""
    address, datatype, writes = getattr(call, side), getattr(call, f"{side}_type"), side == "receive"
    if hasattr(call, f"{side}_counts"):
        counts, firsts = (group.integers(getattr(call, f"{side}_{name}")) for name in ("counts", "firsts"))
    else:
        counts = [getattr(call, f"{side}_count")] * group.size
        firsts = [rank * counts[0] for rank in range(group.size)]
    for rank, (count, first) in enumerate(zip(counts, firsts, strict=True)):
        if rank != group.rank or own or call.send != group.in_place:
            yield Span(address, count, datatype, writes, first)
        elif own is False:
            yield Span(address, count, datatype, False, first)


def _gather(call: Any, group: Group) -> Iterator[Span]:
    yield Span(call.send, call.send_count, call.send_type, False)
    if not hasattr(call, "root"):
        yield from _blocks(call, "receive", group, own=False)
    elif call.root == group.rank:
        yield from _blocks(call, "receive", group)


def _scatter(call: Any, group: Group) -> Iterator[Span]:
    yield Span(call.receive, call.receive_count, call.receive_type, True)
    if call.root == group.rank:
        blocks = enumerate(_blocks(call, "send", group))
        yield from (span for rank, span in blocks if rank != group.rank or call.receive != group.in_place)


def _exchange(call: Any, group: Group) -> Iterator[Span]:
    if call.send != group.in_place:
        yield from _blocks(call, "send", group)
    yield from _blocks(call, "receive", group, own=True)


def _reduce(call: Any, group: Group) -> Iterator[Span]:
    yield Span(call.send, call.count, call.type, False)
    if getattr(call, "root", group.rank) == group.rank:
        yield Span(call.receive, call.count, call.type, True)


def _scan_exclusively(call: Any, group: Group) -> list[Span]:
    return [*_reduce(call, group)][: 2 if group.rank else 1]


def _reduce_and_scatter(call: Any, group: Group) -> Iterator[Span]:
    counts = group.integers(call.counts) if hasattr(call, "counts") else [call.count] * group.size
    yield Span(call.receive if call.send == group.in_place else call.send, sum(counts), call.type, False)
    yield Span(call.receive, counts[group.rank], call.type, True)


def _buffer(writes: bool) -> Spans:
    return lambda call, group: [Span(call.buffer, call.count, call.type, writes)]


def _broadcast(call: Any, group: Group) -> list[Span]:
    return [Span(call.buffer, call.count, call.type, call.root != group.rank)]


_MESSAGE = "buffer count type peer tag comm"
_SEND, _RECEIVE = "send send_count send_type", "receive receive_count receive_type"
_SENDS, _RECEIVES = (
    "send send_counts send_firsts send_type",
    "receive receive_counts receive_firsts receive_type",
)
_REDUCTION = "send receive count type op"
_COLLECTIVES: dict[str, tuple[str, Spans | None]] = {
    "Barrier": ("", lambda call, group: ()),
    "Bcast": ("buffer count type root", _broadcast),
    "Gather": (f"{_SEND} {_RECEIVE} root", _gather),
    "Gatherv": (f"{_SEND} {_RECEIVES} root", _gather),
    "Allgather": (f"{_SEND} {_RECEIVE}", _gather),
    "Allgatherv": (f"{_SEND} {_RECEIVES}", _gather),
    "Scatter": (f"{_SEND} {_RECEIVE} root", _scatter),
    "Scatterv": (f"{_SENDS} {_RECEIVE} root", _scatter),
    "Alltoall": (f"{_SEND} {_RECEIVE}", _exchange),
    "Alltoallv": (f"{_SENDS} {_RECEIVES}", _exchange),
    "Alltoallw": (f"{_SENDS} {_RECEIVES}", None),
    "Reduce": (f"{_REDUCTION} root", _reduce),
    "Allreduce": (_REDUCTION, _reduce),
    "Scan": (_REDUCTION, _reduce),
    "Exscan": (_REDUCTION, _scan_exclusively),
    "Reduce_scatter": ("send receive counts type op", _reduce_and_scatter),
    "Reduce_scatter_block": (_REDUCTION, _reduce_and_scatter),
    "Neighbor_allgather": (f"{_SEND} {_RECEIVE}", None),
    "Neighbor_allgatherv": (f"{_SEND} {_RECEIVES}", None),
    "Neighbor_alltoall": (f"{_SEND} {_RECEIVE}", None),
    "Neighbor_alltoallv": (f"{_SENDS} {_RECEIVES}", None),
    "Neighbor_alltoallw": (f"{_SENDS} {_RECEIVES}", None),
}
# By the name of the blocking form.
OPERATIONS = {
    **dict.fromkeys(("Send", "Ssend", "Bsend", "Rsend"), Operation(_MESSAGE.split(), _buffer(False), False)),
    "Recv": Operation(_MESSAGE.split(), _buffer(True), False),
    "Mrecv": Operation(("buffer", "count", "type", "message"), _buffer(True), False),
    **{name: Operation([*words.split(), "comm"], spans) for name, (words, spans) in _COLLECTIVES.items()},
}


def nonblocking(name: str) -> str:
    return f"I{name.lower()}"
