"""The command line: the only package that prints or exits."""

import atexit
import gc

# Importing and parsing make many objects and few cycles: collect rarely, and not on the way out.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
