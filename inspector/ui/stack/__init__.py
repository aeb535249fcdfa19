"""What a run did with its stacks: depth over time, and calls."""
