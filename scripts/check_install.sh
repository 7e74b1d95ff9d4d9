#!/usr/bin/env bash
# Checks that a wheel and an install from git both run outside the checkout. They borrow .venv's dependencies.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$root/.venv/bin/pip" wheel --quiet --no-deps --wheel-dir wheels "$root"
for source in wheels/*.whl "git+file://$root"; do
    rm -rf site
    "$root/.venv/bin/pip" install --quiet --no-deps --target site "$source"
    export PYTHONPATH="$scratch/site"
    "$root/.venv/bin/python" -c "import forecaster; assert forecaster.__file__.startswith('$PYTHONPATH')"
    test -s "$(site/bin/forecast run search=smoke --quiet)/report.html"
    unset PYTHONPATH
    echo "Runs outside the checkout: $source"
done
