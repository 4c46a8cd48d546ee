#!/usr/bin/env bash
# Times acflow, heyoka and Boost.Odeint in one run, on one core, and prints each ratio beside its target.
#
#   tests/benchmarks/run.sh [--smoke] [JOB...]
#
# Jobs: basins integrate pendulum threads avx2 startup memory kinds sweep large sobol wide (default: all).
# --smoke runs them at tiny sizes. Nothing else should run on the machine.
#
# ACFLOW_BUILD   a finished build to time; by default build/ is built and timed
# HEYOKA_PREFIX  where heyoka is installed; without it, heyoka's rows are left out. To get it:
#                micromamba create -p PREFIX -c conda-forge heyoka libboost-devel gxx_linux-64
set -euo pipefail
cd "$(dirname "$0")/../.."

build=${ACFLOW_BUILD:-build}
if [[ -z ${ACFLOW_BUILD:-} ]]; then
  cmake -S . -B "$build" >/dev/null
  cmake --build "$build" --target acflow_program --parallel "$(nproc)" >&2
fi
build=$(realpath "$build")
tools=$build/benchmarks
cmake -S tests/benchmarks -B "$tools" -DACFLOW_BUILD="$build" >/dev/null
cmake --build "$tools" >/dev/null

heyoka=
if [[ -n ${HEYOKA_PREFIX:-} ]]; then
  heyoka=$tools/heyoka_peer
  if [[ ! -x $heyoka || -n $(find tests/benchmarks/peers -newer "$heyoka") ]]; then
    # heyoka needs C++23, and conda-forge's build of it the name mangling of GCC 14.
    compiler=$HEYOKA_PREFIX/bin/$(uname -m)-conda-linux-gnu-g++
    [[ -x $compiler ]] || compiler=${CXX:-g++}
    "$compiler" -std=c++23 -O3 -march=native -fabi-version=19 -DNDEBUG -isystem "$HEYOKA_PREFIX/include" \
      tests/benchmarks/peers/heyoka.cpp -o "$heyoka" -L"$HEYOKA_PREFIX/lib" -Wl,-rpath,"$HEYOKA_PREFIX/lib" \
      -lheyoka -lfmt -lboost_serialization -lmp++
  fi
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo "$(sed -n 's/^model name\s*: //p' /proc/cpuinfo | head -1), $(nproc) cores, load $(cut -d' ' -f1 /proc/loadavg)"
"$tools/benchmark" "$build/acflow" "$tools/odeint_peer" "$heyoka" "$scratch" "$@"
