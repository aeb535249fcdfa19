"""The SystemZ lab."""
