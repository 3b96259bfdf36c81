"""The kinds of term in a model's nonlinear factor."""
