#!/usr/bin/env bash
# Runs the tests under sanitizers, each in a build of its own. This takes several times as long as tests/run.sh.
#
#   tests/sanitize.sh [address|thread] [CTEST ARGUMENTS...]
#
# `address` also finds undefined behaviour and leaks. With no argument, both run.
# Kernels that are compiled at run time are not instrumented.
set -euo pipefail
cd "$(dirname "$0")/.."
source cmake/packages.sh

install_missing "${build_packages[@]}" "${test_packages[@]}"
export ASAN_OPTIONS=detect_stack_use_after_return=1 UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1

sanitize() {
  local build=build-$1 flags="-g1 -fno-omit-frame-pointer" launcher=()
  case $1 in
    address) flags+=" -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS" ;;
    thread)
      flags+=" -fsanitize=thread"
      # ThreadSanitizer's memory layout does not allow for the wide address randomisation of newer kernels.
      if setarch --addr-no-randomize true 2>/dev/null; then launcher=(setarch --addr-no-randomize); fi
      ;;
    *) echo "usage: tests/sanitize.sh [address|thread] [CTEST ARGUMENTS...]" >&2 && exit 2 ;;
  esac
  # Open MPI and CUDA are not instrumented. The cluster's own logic is tested between threads.
  cmake -S . -B "$build" -DACFLOW_TESTS=ON -DACFLOW_CUDA=OFF -DACFLOW_MPI=OFF \
    -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_CXX_FLAGS_RELEASE=-O1
  cmake --build "$build" --parallel "$(build_jobs)"
  "${launcher[@]}" ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --exclude-regex '^install$' "${@:2}"
}

if (($# > 0)); then
  sanitize "$@"
else
  sanitize address
  sanitize thread
fi
