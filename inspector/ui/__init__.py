"""The window. With `cli`, the only code that imports Qt or prints."""
