# One Slurm job for each run of a sweep. A job that is pre-empted or times out is requeued, and resumes.
defaults:
  - submitit_slurm

partition: null
gpus_per_node: 1
cpus_per_task: 4
mem_gb: 16
timeout_min: 120
max_num_timeout: 10
array_parallelism: 16
additional_parameters:
  requeue: true  # whatever the cluster's default is
