#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --exclusive
#
# Puts each rank of an MPI program on the roofline: sbatch report.sbatch ./my-program its args
set -euo pipefail
folder=hwassay-$SLURM_JOB_ID
mkdir -p "$folder"

srun hwassay report -o "$folder/rank-%r.json" -o "$folder/rank-%r.html" -- "$@"
hwassay show "$folder"/rank-*.json -o "$folder/job.json" -o "$folder/job.html"
