# As published: regions are ranked on the clips that are then scored.
optimistic: true
folds: 10
repeats: 10
