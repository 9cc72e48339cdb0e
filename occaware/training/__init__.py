"""Training and evaluating the networks, with run folders and W&B."""
