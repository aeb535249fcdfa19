"""Tells the cause of a race from its accesses, and from the statements and directives that they lie in."""
