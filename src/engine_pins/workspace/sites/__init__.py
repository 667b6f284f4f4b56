"""Version sites: the places outside the locks that name a package's version."""
