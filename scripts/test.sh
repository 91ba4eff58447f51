#!/bin/sh
# Runs the tests, in a virtual environment at .venv that is made on first use.
# Arguments go to pytest. PYTHON picks the interpreter.
set -eu
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[test]'
exec .venv/bin/pytest --numprocesses auto --dist worksteal --quiet "$@"
