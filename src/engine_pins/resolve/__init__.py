"""Driving uv: compiling locks and finding the pins that block a resolve."""
