"""Hosts the user's OMPT tool. A run without one imports only `search.py`."""
