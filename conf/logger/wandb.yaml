mode: offline    # online uploads as the run goes; disabled writes nothing
project: occaware
entity: null
log_faces: false  # example faces go to W&B only if this is true
