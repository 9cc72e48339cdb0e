optimizer: adamw     # adamw, muon or adadelta
learning_rate: 6e-4
weight_decay: 0.05
schedule: linear     # a short warm-up, then down to 0; or constant
batch_size: 32       # over all devices
epochs: null         # default: 3, and more for a set of under 1,300 faces
validate_every: 1    # epochs
patience: null       # stop after this many validations without a better score
beta: null           # class balance; default: 1 - 10 / training faces
frozen_stages: 2     # early backbone stages that keep their ImageNet weights
gate: visibility     # the gate of the occlusion-aware experiments: visibility or sigma
follow_parent: true  # with init_from: keep its AUs, outputs and calibration where the data says too little
occluders: [none, sunglasses, hand, mask]
