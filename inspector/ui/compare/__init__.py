"""Two builds or runs beside each other."""
