"""The s390x machine: big-endian code under Unicorn."""
