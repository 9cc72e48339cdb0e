"""The motion baseline: Local Motion Patterns and SVMs."""
