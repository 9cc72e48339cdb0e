# Data and occlusion settings come from the checkpoint, except those given on the command line.
defaults:
  - common
  - data: base
  - occlusion: default
  - trainer: auto
  - logger: none
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

ckpt: ???

occlusion:
  train: [none]
