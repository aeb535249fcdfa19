"""The happens-before race detector."""
