# For small backbones.
defaults:
  - default
  - _self_

optimizer: muon
learning_rate: 2e-3
batch_size: 48
epochs: 12
validate_every: 4
frozen_stages: 0
