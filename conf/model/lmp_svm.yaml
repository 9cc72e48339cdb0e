regions: 6          # per expression
max_set_size: null  # default: 8 as published, and 6 on drawn clips
method: best        # for predict: adapted (the paper's), visible_regions, or the best on held-out clips
lmp:
  patch_percent: 3   # lambda
  overlap: 0.5       # delta
  max_distance: 0.75 # rho
  min_energy: 100    # E
  max_span: 4        # M
  run_percent: 5     # V
  steps: 4           # beta
  fps: 30            # faster video is thinned to this; frame folders are taken to have it
  remove_head_motion: true  # false is as published
