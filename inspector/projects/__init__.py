"""A project under its own build and commands: what the compiler wrappers record, and what it gives."""
