"""From the user's files to a `Build`: compiles each, runs the passes, and tells what was not heeded."""
