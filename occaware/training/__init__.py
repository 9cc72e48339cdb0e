"""What the neural models share in training: recipe, Lightning base, trainer, checkpoints."""
