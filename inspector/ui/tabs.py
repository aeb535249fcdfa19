"""What the window's tabs and panels are known by. Their titles stand only here."""

from enum import StrEnum


class Tab(StrEnum):
    CODE = "Code"
    PROLOGUE = "Prologue"
    THREADS = "Threads"
    STACK = "Stack"
    EVENTS = "Events"
    FRAMES = "Frames"
    EXPLORE = "Explore"
    COMPARE = "Compare"
    # The panels around the tabs. Compare shows some of them as it shows a tab.
    FUNCTIONS = "Functions"
    FINDINGS = "Findings"
    OUTPUT = "Output"
    OPTIONS = "Options"
