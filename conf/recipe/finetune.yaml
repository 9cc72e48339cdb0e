# For a few hundred faces, with init_from.
defaults:
  - default
  - _self_

learning_rate: 2e-4
epochs: 10
frozen_stages: 4
