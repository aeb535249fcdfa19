"""The Code tab, and the code pane and lexers that other tabs share."""
