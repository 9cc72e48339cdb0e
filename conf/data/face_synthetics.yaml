defaults:
  - base
  - _self_

format: face_synthetics
