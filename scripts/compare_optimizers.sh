#!/usr/bin/env bash
# Every optimizer with the same budget and seeds, spread over the GPUs. The summary ranks them at equal cost.
# usage: [OPTIMIZERS=ooa,random] [SEEDS=0,1,2,3,4] scripts/compare_optimizers.sh [KEY=VALUE ...]
set -euo pipefail
exec "$(dirname "$0")/sweep_seeds.sh" "optimizer=${OPTIMIZERS:-ooa,gjo,gwo,cpo,pso,random,tpe}" "$@"
