# For the face detector.
defaults:
  - default
  - _self_

learning_rate: 4e-3  # as a share of each tensor's size
weight_decay: 0
batch_size: 48       # faces; four make a pair of collages
epochs: 6
validate_every: 6
frozen_stages: 2
occluders: [none, none, none, none, none, sunglasses, hand, hand, hand, hand, hand, hand,
            mask, mask, mask, mask, mask, mask, mask, clutter, backdrop, backdrop, backdrop]
