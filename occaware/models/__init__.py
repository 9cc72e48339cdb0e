"""The torch networks, their checkpoints and their export."""
