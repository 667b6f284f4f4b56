"""The kinds of lock. Nothing above this package asks which kind it holds."""
