#!/bin/bash
# A sweep on two nodes with four GPUs each:  sbatch examples/sweep.sbatch sweep.toml
#
# The spec, the data and covey must be on every node. Only rank 0 writes the run folder.
# Without GPUs: drop --gpus-per-node, take one task per node with all its cores, and --device cpu.
#SBATCH --job-name=covey
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
# A minute before the limit, the run is asked to stop and saves what it has.
#SBATCH --signal=TERM@60
set -euo pipefail

# `srun --mpi=list` shows whether the cluster has pmix. If not, start the ranks with mpirun.
# Some releases of srun do not take --cpus-per-task over from sbatch.
srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  covey train "$1" --device cuda --out "runs/job-$SLURM_JOB_ID"
