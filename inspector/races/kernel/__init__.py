"""The detector's hot loops. numba compiles them once; a run loads only the result."""
