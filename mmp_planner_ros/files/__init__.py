"""Scenes, maps, tables of routes, priors and models on disk."""
