"""Writing a first native configuration."""
