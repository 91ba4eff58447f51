#!/bin/sh
# Fails unless what pip would install on a Mac has a wheel there: on both processors, and on each
# supported Python. Without one, installing needs a compiler. It needs uv, which `.[lint]` has.
set -eu
cd "$(dirname "$0")/.."

resolve() {
    .venv/bin/uv pip compile --quiet --system-certs --no-header --no-annotate --python .venv/bin/python \
        --python-platform "$processor-apple-darwin" --python-version "$python" "$@"
}

for processor in aarch64 x86_64; do
    for python in 3.11 3.12 3.13 3.14; do
        # Two steps, since with --only-binary alone uv would settle for an older version.
        newest=$(resolve pyproject.toml)
        printf '%s\n' "$newest" | resolve --only-binary :all: - >/dev/null
        echo "Python $python on $processor: wheels only"
    done
done
