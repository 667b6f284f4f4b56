"""A loader for each other tool whose locks `pins` understands."""
