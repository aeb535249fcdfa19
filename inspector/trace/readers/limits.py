"""How much a file may ask of us. Each limit is far above real use, and docs/formats.md lists them."""

from inspector.model.errors import InputError

MOST_EVENTS = 500_000_000
MOST_THREADS = 100_000
MOST_NAMES = 5_000_000
DEEPEST_NESTING = 2_000_000
LONGEST_RECORD = 64 << 20  # bytes in one line or one JSON value
MOST_EXPANSION = 300  # by gzip, once it has given FREE_EXPANSION bytes
FREE_EXPANSION = 64 << 20


def enforce(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"this file is beyond the limit of {limit:,} {what}")
