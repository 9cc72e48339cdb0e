"""The embedded default data: faces drawn by code."""
