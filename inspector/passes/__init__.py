"""Instrumentation passes. Each returns new IR and a remark for every decision."""
