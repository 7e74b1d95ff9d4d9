#!/usr/bin/env bash
# Makes .venv and installs the project into it. It does nothing when .venv is up to date.
# usage: scripts/setup.sh [dev]      PYTHON and TORCH choose another interpreter and torch release.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
stamp="$root/.venv/installed-${1:-base}"

if ! cmp -s "$root/pyproject.toml" "$stamp"; then
    python=${PYTHON:-python$(cat "$root/.python-version")}
    if ! command -v "$python" >/dev/null; then
        echo "$python was not found. Install it, or name another interpreter with PYTHON=..." >&2
        exit 1
    fi
    echo "Installing into $root/.venv (once)" >&2
    "$python" -m venv "$root/.venv"
    "$root/.venv/bin/pip" install --quiet "torch${TORCH:+==$TORCH}" --editable "$root${1:+[$1]}" >&2
    cp "$root/pyproject.toml" "$stamp"
    cp "$root/pyproject.toml" "$root/.venv/installed-base"
fi
