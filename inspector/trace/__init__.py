"""Columnar events, the saved file, and other tools' formats."""
