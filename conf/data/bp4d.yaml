defaults:
  - base
  - _self_

format: bp4d
aus: [1, 2, 4, 6, 7, 10, 12, 14, 15, 17, 23, 24]  # the usual benchmark
