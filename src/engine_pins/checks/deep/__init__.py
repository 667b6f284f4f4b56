"""`check --deep`: locks against what the index says of their packages."""
