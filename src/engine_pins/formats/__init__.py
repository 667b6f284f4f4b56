"""File formats as values, with no I/O beyond reading a file."""
