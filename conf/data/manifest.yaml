defaults:
  - base
  - _self_

format: manifest
