defaults:
  - base
  - _self_

format: ckplus
aus: [1, 2, 4, 5, 6, 9, 12, 17, 20, 25, 26, 43]
