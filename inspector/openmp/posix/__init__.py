"""POSIX threads and their synchronisation, on the simulated scheduler."""
