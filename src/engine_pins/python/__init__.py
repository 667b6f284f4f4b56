"""Python source, understood without running it: scopes, values and what a function returns."""
