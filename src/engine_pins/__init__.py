"""Per-backend Python locks, and LLM engine upgrades that say what will break."""
