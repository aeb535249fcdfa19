"""The page that lists each pass that changed a function."""
