"""The window's tabs, and the pages under each. Their titles stand only here."""

from enum import StrEnum
from typing import NamedTuple


class Page(StrEnum):
    SUMMARY = "This run"
    EXPLORE = "Many schedules"
    FIX = "Fix"
    THREADS = "Timeline"
    VARIABLES = "Variables"
    PROFILE = "Profile"
    CALLS = "Calls"
    EVENTS = "Events"
    STACK = "Measured depth"
    FRAMES = "Worst case"
    CODE = "IR and assembly"
    PASSES = "Passes"
    GRAPH = "Control flow"
    PROLOGUE = "SystemZ prologue"
    COMPARE = "Compare"
    OUTPUT = "Output"  # a pane under the source, which Compare shows as it shows a page


class Tab(NamedTuple):
    title: str
    question: str
    pages: tuple[Page, ...]


TABS = (
    Tab("Summary", "Is the program correct?", (Page.SUMMARY, Page.EXPLORE, Page.FIX)),
    Tab(
        "Threads",
        "Who waits for whom, what did the variables hold, and why does it not scale?",
        (Page.THREADS, Page.CALLS, Page.EVENTS, Page.VARIABLES, Page.PROFILE),
    ),
    Tab("Stack size", "How much stack does it need?", (Page.STACK, Page.FRAMES)),
    Tab(
        "Compiled code",
        "What did the compiler make of it?",
        (Page.CODE, Page.PASSES, Page.GRAPH, Page.PROLOGUE),
    ),
    Tab("Compare", "What changed?", (Page.COMPARE,)),
)
