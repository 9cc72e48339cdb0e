backbone: resnet18.tv_in1k  # any timm name
pretrained: true
dropped_stages: 0           # leave out the backbone's last stages
flatten: false              # keep each feature map's layout, in place of its mean
hidden: 256
face_parts: null            # a checkpoint, or face_alignment; default: the shipped model, or init_from's
gate: ${recipe.gate}        # none, visibility or sigma
sigma_radius: null          # in eye distances; default: chosen on validation data
share_eyes: false           # one branch for both eyes, the right one mirrored
context: false              # a fifth branch on the whole face, gated by where it is visible
spatial_gates: false        # gate each cell of a feature map, not a part by one number
