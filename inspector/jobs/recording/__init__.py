"""The parts of recording a real program."""
