"""What the runtime does, whichever compiler's entries ask for it."""
