"""Reading package indexes, wheels and sdists."""
