"""The Threads tab: the timeline, the teams, and the debugger's view."""
