"""The Variables page: values at any moment, by replay."""
