"""The page that shows while nothing is open."""
