"""The model of a workspace, its loaders, and writing to it."""
