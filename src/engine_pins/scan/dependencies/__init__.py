"""The locked packages against each other, and the bounds that keep their imports working."""
