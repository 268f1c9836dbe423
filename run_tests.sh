#!/usr/bin/env bash
# Installs the package with its test tools into .venv, or into $VENV, and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"
VENV="${VENV:-.venv}"
[ -x "$VENV/bin/python" ] || python3 -m venv "$VENV"
"$VENV/bin/python" -m pip install --quiet --editable ".[dev]"
"$VENV/bin/python" -m pytest --numprocesses auto --maxprocesses 4 "$@"
