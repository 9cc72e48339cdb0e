# @package _global_
# Experiment 2: occluded faces, no gates.
model:
  gate: none
