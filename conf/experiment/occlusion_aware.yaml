# @package _global_
# Experiment 3: occluded faces, gated by the part scores.
model:
  gate: ${recipe.gate}
