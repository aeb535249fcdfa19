"""The simulated device of a Check: its memory, OpenMP's rules for mapping, and wrong `map` clauses."""
