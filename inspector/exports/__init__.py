"""Writes traces and findings in other tools' formats."""
