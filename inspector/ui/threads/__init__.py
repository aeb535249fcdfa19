"""The timeline, the teams, and the debugger's view."""
