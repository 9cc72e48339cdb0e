# @package _global_
# The shipped design: compact, with the three changes that won on validation data.
defaults:
  - override /model: compact
  - override /recipe: compact

model:
  share_eyes: true
  context: true
  spatial_gates: true
