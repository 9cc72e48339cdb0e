backbone: mobilenetv3_small_100.lamb_in1k
pretrained: true
size: 112
width: 64
