run_dir: run
sweep_dir: null
split: test
group_by: []
data:
  format: manifest
  path: drawn/m.csv
  detector: yunet
  aus:
  - AU01
  - AU12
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
  export: false
  workers: null
  eval_batch_size: null
logger:
  mode: disabled
  project: occaware
  entity: null
  log_faces: false
seen_people: skip
name: compact
task: action_units
seed: 0
init_from: null
recipe:
  optimizer: muon
  learning_rate: 0.002
  weight_decay: 0.03
  schedule: linear
  batch_size: 16
  epochs: 1
  validate_every: 4
  patience: null
  beta: 0.999
  frozen_stages: 0
  gate: visibility
  occluders:
  - none
  - mask
  follow_parent: true
  twins: 0.25
occlusion:
  train:
  - none
  - mask
  test:
  - none
  - mask
  variants: 5
  seed: 0
  mix: true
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
  size: 64
  width: 8
  hidden: 8
  gate: visibility
  pretrained: false
  face_parts: null
  network: single_pass
