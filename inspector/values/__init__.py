"""From a stopped thread's registers and memory to its frames, its variables and the values of expressions."""
