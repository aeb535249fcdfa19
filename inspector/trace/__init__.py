"""Columnar events, the saved file, and readers of other tools' formats."""
