defaults:
  - common
  - data: manifest
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

output: ???  # a new folder

reenact:
  face_model: ???  # ICT-FaceKit's FaceXModel folder
  per_face: 8      # pictures of a face at rest; fewer if only half of it is
  splits: [train]
  seed: 0
