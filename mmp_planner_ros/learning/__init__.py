"""From demonstrations to a model of what ground costs."""
