# Regions are ranked inside each training fold, and folds share no person.
optimistic: false
folds: 5
repeats: 1
