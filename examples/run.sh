#!/usr/bin/env bash
# Installs what is missing, builds acflow in build/ and runs the main job. Arguments go to `acflow basins`.
set -euo pipefail
cd "$(dirname "$0")/.."
source cmake/packages.sh

install_missing "${build_packages[@]}"
echo "Building build/acflow; the first time, this takes a few minutes" >&2
cmake -S . -B build --log-level=WARNING >/dev/null
cmake --build build --target acflow_program --parallel "$(build_jobs)" >&2

(($# > 0)) || set -- -n 1e7
echo "\$ build/acflow basins examples/hub-spoke.toml $*" >&2
build/acflow basins examples/hub-spoke.toml "$@"
