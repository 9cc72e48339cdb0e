defaults:
  - common
  - _self_
  - data: drawn
  - model: resnet18
  - recipe: default
  - occlusion: default
  - protocol: null
  - trainer: auto
  - logger: wandb
  - experiment: occlusion_aware
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: ${hydra:runtime.choices.experiment}
task: action_units
seed: 0
init_from: null  # a checkpoint, or a shipped model's name, to fine-tune; it brings its architecture
