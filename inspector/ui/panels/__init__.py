"""The panes under the source, and the options."""
