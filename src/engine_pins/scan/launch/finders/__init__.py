"""Find an engine's launches and variables in the user's files. Each kind of file is a module."""
