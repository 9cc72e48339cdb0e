# @package _global_
# The shipped design: one trunk for landmarks, visibility, AUs, intensities and head pose.
defaults:
  - override /model: compact
  - override /recipe: compact

occlusion:
  variants: 400
  mix: true
