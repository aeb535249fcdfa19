"""The page that tries a fix, and applies it."""
