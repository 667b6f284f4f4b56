"""A bump: its plan, its bounds and its report."""
