defaults:
  - resnet18
  - _self_

backbone: mobilenetv3_small_100.lamb_in1k
dropped_stages: 1
flatten: true
hidden: 192
