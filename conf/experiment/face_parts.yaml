# @package _global_
defaults:
  - override /model: face_parts
  - override /recipe: face_parts

task: face_parts
data:
  extra_drawn_people: 200
occlusion:
  variants: 800
  mix: true
