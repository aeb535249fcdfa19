"""The engine's side of a replay that can be stopped at any moment. docs/architecture.md has the design."""
