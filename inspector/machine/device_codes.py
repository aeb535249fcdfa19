"""The numbers that resources/guest/device.c shares with inspector/offload."""

SHADOW_PAGE_BITS = 24
SHADOW_PAGES = 1 << 47 - SHADOW_PAGE_BITS
SHADOW_HEADER = 4096
DEVICE_THREADS = 1 << 16
SHARED_SCALARS = 256  # of one region; see passes/race_probes/combined.py

# The state of a byte. With no bit set it has the latest value, and no twin that a write would make stale.
BYTE_SHARED = 1  # its twin has the same value
BYTE_STALE = 2  # its twin has been written since
BYTE_OUTDATED = 4  # it is stale, and the later value is gone
BYTE_UNSET = 8
BYTE_ABSENT = 16  # in the device's memory, but in no mapped section
# Only in a report.
BYTE_FOREIGN = 32  # in the other side's memory
BYTE_WRITTEN = 64

# Pairs of a `declare target` variable's address and size, as GCC writes them. guest.ld keeps them.
VARIABLES_SECTION = ".gnu.offload_vars"
IS_LINK = 1 << 63  # in such a size
