"""Static frames, and the worst case of each function's stack."""
