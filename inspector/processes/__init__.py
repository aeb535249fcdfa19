"""Starts child processes, ties them to our life, and spreads work over them."""
