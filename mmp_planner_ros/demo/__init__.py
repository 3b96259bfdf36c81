"""Demonstrations of the package itself, with no robot."""
