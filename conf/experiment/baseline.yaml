# @package _global_
# Experiment 1: clean faces, no gates.
model:
  gate: none
occlusion:
  train: [none]
