"""Demonstrations on a grid as planning problems, for the solvers that take any `Problem`."""
