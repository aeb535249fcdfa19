"""Runs guest threads, one at a time."""
