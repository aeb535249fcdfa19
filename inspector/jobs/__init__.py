"""The requests that the window, the command line and scripts make."""
