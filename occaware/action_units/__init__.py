"""The gated action unit model."""
