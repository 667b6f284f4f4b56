"""Checks on locks, a module per family of findings."""
