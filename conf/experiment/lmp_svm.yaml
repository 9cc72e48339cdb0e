# @package _global_
defaults:
  - override /model: lmp_svm
  - override /recipe: null
  - override /occlusion: null
  - override /protocol: nested

task: motion
data:
  people: 40
