# For the single-pass network.
defaults:
  - default
  - _self_

optimizer: muon
learning_rate: 2e-3
weight_decay: 0.03
batch_size: 64
epochs: 12
validate_every: 4
beta: 0.999
frozen_stages: 0
twins: 0.25  # the share of faces that are also read mirrored and moved, and must give the same AUs
occluders: [none, none, none, none, none, none, none, none, none, none, none, none, none, none,
            sunglasses, sunglasses, hand, hand, hand, mask, mask, mask, clutter, region, backdrop]
