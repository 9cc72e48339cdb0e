train: ${recipe.occluders}            # kinds, drawn equally often; repeat one to draw it more
test: [none, sunglasses, hand, mask]  # also clutter, region, and <kind>_cutouts (see held_out)
variants: 100                         # templates drawn per kind for training
seed: 0                               # fixes the templates, and the validation and test occlusions
cutouts:                              # a folder or pattern of RGBA images, in place of the drawn ones
  sunglasses: null
  hand: null
  mask: null
  backdrop: null                      # pictures with no frontal face, for the face part model
mix: false                            # use the cut-outs and the drawn templates together
held_out:                             # cut-outs used only by the test condition <kind>_cutouts
  sunglasses: null
  hand: null
  mask: null
