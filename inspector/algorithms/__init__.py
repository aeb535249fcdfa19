"""Routines on graphs and machine words, which know nothing of the product."""
