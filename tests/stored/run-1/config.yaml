run_dir: null
sweep_dir: null
split: test
group_by: []
data:
  format: drawn
  path: null
  detector: yunet
  aus: null
  fold: 1
  stride: 1
  people: 20
  extra_drawn_people: 0
  soft_labels: null
trainer:
  accelerator: cpu
  devices: 1
  num_nodes: 1
  precision: auto
  compile: false
logger:
  mode: disabled
  project: occaware
  entity: null
  log_faces: false
name: occlusion_aware
task: action_units
seed: 0
init_from: null
recipe:
  optimizer: muon
  learning_rate: 0.0006
  weight_decay: 0.05
  schedule: linear
  batch_size: 16
  epochs: 2
  validate_every: 1
  patience: null
  beta: null
  frozen_stages: 0
  gate: visibility
  occluders:
  - none
  - mask
occlusion:
  train:
  - none
  - mask
  test:
  - none
  - sunglasses
  - hand
  - mask
  variants: 5
  seed: 0
  mix: false
  cutouts:
    sunglasses: null
    hand: null
    mask: null
    backdrop: null
  held_out:
    sunglasses: null
    hand: null
    mask: null
model:
  backbone: test_resnet
  dropped_stages: 0
  flatten: false
  hidden: 16
  gate: visibility
  share_eyes: false
  context: false
  spatial_gates: false
  pretrained: false
  face_parts: null
  sigma_radius: null
