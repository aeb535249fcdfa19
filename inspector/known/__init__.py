"""Sets apart the findings that a baseline or a suppression accepts."""
