"""Scoring a checkpoint, and comparing runs."""
