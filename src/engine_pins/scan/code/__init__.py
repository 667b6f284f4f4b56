"""The user's own Python against the releases that it imports."""
