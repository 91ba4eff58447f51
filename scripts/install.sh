#!/bin/sh
# Usage: scripts/install.sh [the arguments of `memsync init`]
#
# Installs this checkout into a virtual environment of its own, links ~/.local/bin/memsync to it,
# and runs `memsync init`. To upgrade, run it with no arguments: what you turned off stays off.
# PYTHON picks the interpreter.
set -eu

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=$HOME/.local/lib/memsync
bin=$HOME/.local/bin

case ${1:-} in
-h | --help)
    sed -n '2,6s/^# \{0,1\}//p' "$0"
    exit
    ;;
esac

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

is_recent() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
    for name in "$@"; do
        if is_recent "$name"; then
            printf '%s\n' "$name"
            return
        fi
    done
    fail "memsync needs Python 3.11 or newer, and none of these is: $*" \
        "Install one, or name it: PYTHON=/path/to/python3 $0"
}

has_module() {
    "$1" -c "import $2" 2>/dev/null
}

git --version >/dev/null 2>&1 || fail "memsync needs git. Install git, then run this again."
if [ -n "${PYTHON:-}" ]; then
    python=$(find_python "$PYTHON")
else
    python=$(find_python python3 python3.14 python3.13 python3.12 python3.11 python)
fi

# An environment stops working when the system's Python moves to its next version.
if ! has_module "$venv/bin/python" pip; then
    if has_module "$python" ensurepip; then
        "$python" -m venv --clear "$venv"
    elif "$python" -m pip --help 2>/dev/null | grep -q -e '--python '; then
        # Debian and Ubuntu package ensurepip apart, but the system's pip can stand in.
        "$python" -m venv --clear --without-pip "$venv"
        "$python" -m pip --python "$venv/bin/python" install --quiet pip
    elif command -v uv >/dev/null; then
        "$python" -m venv --clear --without-pip "$venv"
        uv pip install --quiet --python "$venv/bin/python" pip
    else
        version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
        fail "This Python comes without pip, so nothing was installed. On Debian or Ubuntu, run" \
            "  sudo apt install python$version-venv" \
            "and then run this again."
    fi
fi

echo "Installing memsync into $venv"
# pip installs a directory anew even when its version number is the same.
"$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-user \
    --prefer-binary "$checkout" ||
    fail "pip could not install memsync, for the reason above. Your notes are untouched."

mkdir -p "$bin"
ln -sf "$venv/bin/memsync" "$bin/memsync"
case ":$PATH:" in
*":$bin:"*) ;;
*)
    echo "! ~/.local/bin is not on your PATH. Add this to your shell's start-up file:"
    # shellcheck disable=SC2016
    echo '  export PATH="$HOME/.local/bin:$PATH"'
    ;;
esac

exec "$bin/memsync" init "$@"
