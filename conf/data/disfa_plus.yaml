defaults:
  - base
  - _self_

format: disfa_plus
