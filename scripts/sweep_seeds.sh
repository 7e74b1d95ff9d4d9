#!/usr/bin/env bash
# One run for each seed, one on each GPU at a time. Without several GPUs the runs take turns.
# usage: [SEEDS=0,1,2,3,4] [CUDA_VISIBLE_DEVICES=2,3] scripts/sweep_seeds.sh [KEY=VALUE ...]
set -euo pipefail
scripts=$(dirname "$0")
"$scripts/setup.sh"
bin="$scripts/../.venv/bin"

overrides=("seed=${SEEDS:-0,1,2,3,4}")
if [[ "$*" != *hydra/launcher=* ]]; then
    cards=$("$bin/python" -c "import torch; print(torch.cuda.device_count())")
    if ((cards > 1)); then
        overrides+=(hydra/launcher=joblib "hydra.launcher.n_jobs=$cards")
    fi
fi
exec "$bin/forecast" run -m "${overrides[@]}" "$@"
