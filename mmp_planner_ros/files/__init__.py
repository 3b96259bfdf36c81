"""Scenes, maps, paths, models and bags on disk."""
