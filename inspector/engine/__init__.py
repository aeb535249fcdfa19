"""The child process that joins machine, runtime and detector, and streams events out."""
