defaults:
  - base
  - _self_

format: 300w
