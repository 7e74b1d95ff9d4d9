#!/usr/bin/env bash
# `forecast run` with these arguments, installing first if need be.
set -euo pipefail
scripts=$(dirname "$0")
"$scripts/setup.sh"
exec "$scripts/../.venv/bin/forecast" run "$@"
