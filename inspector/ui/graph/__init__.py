"""The page that draws a function's control flow."""
