#!/usr/bin/env bash
# A whole study in one folder: three networks under five optimizers and random search, and the ablations, over seeds.
# usage: scripts/study.sh FOLDER [KEY=VALUE ...]       SEEDS=0,1,2 chooses the seeds
#   scripts/study.sh outputs/wind dataset.path=wind.csv dataset.target=power window.horizon=12
# Repeating the command continues an interrupted study. It ends with FOLDER/comparison/comparison.html.
set -euo pipefail
scripts=$(dirname "$0")
folder=${1:?usage: scripts/study.sh FOLDER [KEY=VALUE ...]}
shift
"$scripts/setup.sh"
forecast="$scripts/../.venv/bin/forecast"
status=0

sweep() {
    local name=$1
    shift
    "$forecast" run -m "hydra.sweep.dir=$folder/$name" "seed=${SEEDS:-0,1,2}" "$@" || status=$?
    # A failed job leaves the rest worth running. Refused settings or an interruption do not.
    if ((status > 1)); then exit $status; fi
}

sweep optimizers "$@" model=tcn_bigru_attn,bitcn_bigru,bilstm optimizer=ooa,gjo,gwo,cpo,pso,random
sweep ablations "$@" model=tcn_bigru,tcn,bigru,gru,lstm,unwrapped
sweep untuned "$@" search=none
"$forecast" compare "$folder"/{optimizers,ablations,untuned} --output "$folder/comparison"
exit $status
