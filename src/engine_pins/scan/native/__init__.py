"""Whether the compiled code in a lock's wheels would load, judged without loading it."""
