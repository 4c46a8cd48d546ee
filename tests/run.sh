#!/usr/bin/env bash
# Installs what is missing, builds acflow and its tests in build/, and runs them. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source cmake/packages.sh

install_missing "${build_packages[@]}" "${test_packages[@]}"
# The installation test builds copies of the project, which find these objects in the cache.
export CCACHE_DIR=$PWD/build/ccache CCACHE_BASEDIR=$PWD
cmake -S . -B build -DACFLOW_TESTS=ON -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache "$@"
cmake --build build --parallel "$(build_jobs)"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
