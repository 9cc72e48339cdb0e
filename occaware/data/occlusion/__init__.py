"""Occluder templates and their placement."""
