# For the landmark model.
defaults:
  - default
  - _self_

learning_rate: 3e-3
weight_decay: 0.03
batch_size: 48
epochs: 36
validate_every: 6
frozen_stages: 0
occluders: [none, none, none, none, none, sunglasses, sunglasses, hand, hand, hand,
            mask, mask, mask, clutter, clutter, clutter, region, backdrop]
