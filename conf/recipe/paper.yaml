# As published by Wally et al.
defaults:
  - default
  - _self_

optimizer: adadelta
learning_rate: 0.1
weight_decay: 0
schedule: constant
batch_size: 1024
epochs: 100
patience: 5
beta: 0.99
frozen_stages: 0
gate: sigma
occluders: [sunglasses, hand, mask]
