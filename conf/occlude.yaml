defaults:
  - common
  - data: drawn
  - occlusion: default
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

output: ???  # a new folder

occlusion:
  train: [none]
