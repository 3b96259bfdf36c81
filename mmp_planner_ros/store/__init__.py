"""The trainer's history, and its place on disk."""
