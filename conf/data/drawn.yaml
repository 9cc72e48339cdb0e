defaults:
  - base
  - _self_

format: drawn
