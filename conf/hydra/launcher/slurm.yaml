# Each job of a sweep as a task of one Slurm array: python run.py -m hydra/launcher=slurm ...
defaults:
  - submitit_slurm

partition: null
cpus_per_task: 4
mem_gb: 8
timeout_min: 240
array_parallelism: 25 # jobs at once
