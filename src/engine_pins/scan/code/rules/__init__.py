"""A module for each kind of use that a release can break."""
