accelerator: auto  # cuda if there is one, else cpu
devices: 1
num_nodes: 1
precision: auto    # bf16-mixed on CUDA (16-mixed on older cards), 32-true on a CPU
compile: false     # torch.compile
export: true       # export an AU model when its training ends, so that `predict` starts at once
workers: null      # loader processes per device; default: none on a CPU, and up to 6 that fit /dev/shm on CUDA
eval_batch_size: null  # faces at once in validation and test; default: 32 on a CPU, 128 on CUDA
