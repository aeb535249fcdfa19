"""Runs x86-64 guests inside the engine's own process."""
