run_dir: null    # default: a folder under runs/, named after the settings and the data
sweep_dir: null  # set by -m: the folder that holds a sweep's runs
split: test      # what to report on: train, val (while you tune), test or all
seen_people: skip  # people that the model was trained or tuned on: skip, or keep them in its scores
group_by: []     # manifest columns to break the results down by

hydra:
  output_subdir: null
  help:
    header: Give settings as key=value, and a group's choice as group=option.
    footer: With -m, each comma-separated value gets a job of its own. --cfg job prints the settings alone.
  run:
    dir: .
  sweep:
    dir: ${sweep_dir}/.hydra
    subdir: .
  job:
    chdir: false
