"""Face detection and landmark geometry."""
