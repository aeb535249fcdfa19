"""The simulated OpenMP and pthread runtime."""
