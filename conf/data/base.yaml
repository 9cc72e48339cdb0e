format: drawn
path: null
detector: yunet        # for rows with neither landmarks nor a box: yunet, cascade or none
aus: null              # default: every AU that the data has
fold: 1                # DISFA and BP4D: which of the three standard folds
stride: 1              # DISFA, DISFA+ and BP4D: use every n-th frame
people: 360            # how many people to draw, for data=drawn
extra_drawn_people: 0  # drawn people to add to the training split
soft_labels: null      # a table of AU probabilities per image, for training only
