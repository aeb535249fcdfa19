"""The Frames tab: static frames and bounds."""
