# @package _global_
# Experiment 3 on a small backbone, with shared eyes, gates per cell and a branch for the whole face.
defaults:
  - override /model: mobilenet
  - override /recipe: mobilenet

model:
  share_eyes: true
  context: true
  spatial_gates: true
