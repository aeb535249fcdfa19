"""The Stack tab: measured depth, calls over time and the call graph."""
