#!/bin/sh
# Runs the tests, in a virtual environment at .venv that is made on first use.
# Arguments go to pytest. With none, those marked `ci` are left out; `-m ci` runs them.
# PYTHON picks the interpreter.
set -eu
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[test]'

# The tests make and flush a great many files, which is slow on a disk. So they go to memory, if it has a
# gigabyte to spare and lets programs run. TMPDIR picks another place.
if [ -z "${TMPDIR:-}" ] && [ -w /dev/shm ] && ! grep -qs ' /dev/shm .*noexec' /proc/mounts &&
    [ "$(df -Pk /dev/shm | awk 'NR == 2 { print $4 }')" -gt 1000000 ]; then
  export TMPDIR=/dev/shm
fi
[ $# -gt 0 ] || set -- -m 'not ci'
exec .venv/bin/pytest --numprocesses auto --dist worksteal --quiet "$@"
