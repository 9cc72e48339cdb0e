# @package _global_
defaults:
  - override /model: yunet
  - override /recipe: detector

task: detector
scenes:
  empty: ???     # a folder of pictures with no human face
  peopled: null  # a folder of pictures that may show faces; the starting detector labels them
occlusion:
  variants: 600
  mix: true
