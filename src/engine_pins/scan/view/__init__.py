"""A static view of a set of releases. Each question gets yes, no or unknown."""
