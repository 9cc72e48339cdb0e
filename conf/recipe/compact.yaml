# For small backbones.
defaults:
  - default
  - _self_

learning_rate: 2e-3
epochs: 12
validate_every: 4
frozen_stages: 0
