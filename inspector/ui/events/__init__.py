"""The table of runtime events."""
