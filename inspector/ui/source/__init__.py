"""The source, which stands beside every page."""
