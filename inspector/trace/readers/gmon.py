"""Reads gprof's gmon.out: arcs with their counts, and a histogram of the program counter."""

import struct
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from inspector.model.errors import InputError
from inspector.trace.readers.limits import LONGEST_RECORD, enforce
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.source import Source, truncation
from inspector.trace.records import CallCount, Clock, Intake, Site
from inspector.trace.trace import Trace

MAGIC = b"gmon"
VERSION = 1
HEADER = "4sI12x"
HISTOGRAM_TAG, ARC_TAG, BLOCKS_TAG = 0, 1, 2
HISTOGRAM = "BPPII15sc"  # tag, first and last address, bins, samples a second, unit; P is an address
ARC = "BPPI"  # tag, the caller's address, the callee's, count
BYTE_ORDER_FACT, ADDRESS_SIZE_FACT = "byte order", "address size"
_LARGEST_FILE = 16 * LONGEST_RECORD


@dataclass
class _Profile:
    arcs: list[tuple[int, int, int]] = field(default_factory=list)
    seconds: dict[int, float] = field(default_factory=dict)  # by address
    read: Counter[str] = field(default_factory=Counter)
    end: int = 0  # of the last whole record
    damaged: bool = False


def recognises(head: bytes) -> bool:
    return len(head) > 1 and MAGIC.startswith(head[:4]) and (len(head) < 8 or b"\0" in head[4:8])


def read(source: Source) -> Trace:
    data = bytearray()
    while block := source.read():
        data += block
        enforce(len(data), _LARGEST_FILE, "bytes in a profile")
    order = ">" if data[4:5] == b"\0" else "<"
    start = struct.calcsize(HEADER)
    if len(data) >= start and (version := struct.unpack_from(order + HEADER, data)[1]) != VERSION:
        raise InputError(f"this is version {version} of gmon.out, and only version {VERSION} is known")
    # The file does not say how wide an address is. With the wrong width, its records make no sense.
    readings = {size: _records(data, start, order, size) for size in (8, 4)}
    size = min(readings, key=lambda size: (readings[size].damaged, readings[size].end != len(data)))
    profile = readings[size]
    trace = _trace_of(profile)
    trace.facts = {BYTE_ORDER_FACT: "big" if order == ">" else "little", ADDRESS_SIZE_FACT: str(size)}
    if profile.end != len(data) or not profile.read:
        fault = "is damaged" if profile.damaged else "is cut inside a record"
        whole = f"{len(profile.arcs):,} arcs are whole, and any later ones are lost"
        trace.reported.append(
            truncation(f"The file {fault} after byte {min(profile.end, len(data)):,}. {whole}.")
        )
    return trace


def layout(order: str, record: str, address_size: int) -> struct.Struct:
    return struct.Struct(order + record.replace("P", "Q" if address_size == 8 else "I"))


def _records(data: bytearray, start: int, order: str, size: int) -> _Profile:
    profile = _Profile(end=start)
    histogram, arc, blocks = (layout(order, record, size) for record in (HISTOGRAM, ARC, "BI"))
    while (place := profile.end) < len(data):
        record = {HISTOGRAM_TAG: histogram, ARC_TAG: arc, BLOCKS_TAG: blocks}.get(data[place])
        profile.damaged = record is None
        if record is None or (end := place + record.size) > len(data):
            break
        _, *fields = record.unpack_from(data, place)
        if record is histogram:
            low, high, bins, rate, unit, _ = fields
            profile.damaged = high < low or not rate or not unit[:1].isalpha()
            if profile.damaged or end + 2 * bins > len(data):
                break
            samples = np.frombuffer(data, order + "u2", bins, end)
            for index in np.flatnonzero(samples).tolist():
                address = low + (high - low) * (2 * index + 1) // (2 * bins)
                profile.seconds[address] = profile.seconds.get(address, 0) + int(samples[index]) / rate
            end += 2 * bins
        elif record is arc:
            profile.arcs.append((fields[0], fields[1], fields[2]))
        elif (end := end + fields[0] * 2 * size) > len(data):
            break
        profile.read["histogram" if record is histogram else "arc" if record is arc else "block counts"] += 1
        profile.end = end
    return profile


def _trace_of(profile: _Profile) -> Trace:
    trace, sites = Trace(Clock.ORDER, "gmon.out"), Numbering[int](0)
    trace.call_counts = [
        CallCount(sites[caller], sites[callee], count) for caller, callee, count in profile.arcs
    ]
    trace.self_seconds = {sites[address]: seconds for address, seconds in profile.seconds.items()}
    trace.sites = [Site(address) for address in sites]
    skipped = {"basic-block counts": count} if (count := profile.read["block counts"]) else {}
    trace.intake = Intake(profile.read.total(), dict(profile.read), skipped)
    return trace
