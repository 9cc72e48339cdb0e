defaults:
  - auto
  - _self_

devices: -1  # every GPU; two processes on a CPU
