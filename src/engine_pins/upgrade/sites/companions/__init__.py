"""Companions: the packages and wheels that must move when the engine does."""
