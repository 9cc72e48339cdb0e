defaults:
  - common
  - _self_
  - data: drawn
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
