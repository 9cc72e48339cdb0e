# @package _global_
# Experiment 3 on a small backbone.
defaults:
  - override /model: compact
  - override /recipe: compact
