defaults:
  - base
  - _self_

format: disfa
aus: [1, 2, 4, 6, 9, 12, 25, 26]  # the usual benchmark; null gives all twelve
