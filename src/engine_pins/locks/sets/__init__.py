"""The locks as a bump sees them: sets that must be resolved together, and their pins."""
