"""The page of IR and assembly, and the code pane and lexers that others share."""
