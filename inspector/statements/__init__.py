"""The user's source as statements, and what each does with a variable. Causes and fixes read it."""
