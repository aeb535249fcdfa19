"""Edits that may cure a finding, and what it takes to judge them. `jobs/fix.py` tries them."""
