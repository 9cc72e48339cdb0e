# @package _global_
# gated_context with every gate forced to 1: what is left without awareness.
defaults:
  - gated_context
  - _self_

model:
  gate: none
