network: single_pass
backbone: mobilenetv3_small_100.lamb_in1k  # any timm name
pretrained: true
size: 112             # the chip's side, in pixels
width: 64
hidden: 192
gate: ${recipe.gate}  # none or visibility
face_parts: null      # a face part checkpoint to start from; default: the shipped one, if it has this shape
