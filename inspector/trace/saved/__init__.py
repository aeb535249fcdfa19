"""The parts of the .irtrace format."""
