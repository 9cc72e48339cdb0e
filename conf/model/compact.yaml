defaults:
  - resnet18
  - _self_

backbone: mobilenetv3_small_100.lamb_in1k
hidden: 192
