#!/usr/bin/env bash
# The tests, installing first if need be. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh dev
.venv/bin/python -m compileall -q forecaster  # or with PYTHONDONTWRITEBYTECODE, every tested command would do it
exec .venv/bin/pytest --numprocesses 2 --dist loadfile "$@"
