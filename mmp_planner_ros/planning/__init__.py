"""Routes over costs."""
