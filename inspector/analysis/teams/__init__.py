"""Teams, barriers, locks and hangs, read from a trace's events."""
