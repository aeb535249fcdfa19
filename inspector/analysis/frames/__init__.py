"""Frames and worst-case stack bounds, read from machine code with nothing executed."""
