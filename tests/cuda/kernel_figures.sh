#!/usr/bin/env bash
# Compiles every kind of GPU kernel, and prints its static figures from the disassembly. It needs cuobjdump and
# nvdisasm, and no GPU. It fails if a single-precision kernel has a double-precision instruction anywhere.
#
#   tests/cuda/kernel_figures.sh [PATTERN [ARCHITECTURE...]]      such as: hub-spoke,rk43 90
#
# The round loop is the longest backward branch of acflow_advance, and the step loop is the longest one inside it
# that holds no vote and no atomic. Every instruction in a loop counts once, whichever branch it is on, and a
# function that the step loop calls counts once for each call.
set -euo pipefail
cd "$(dirname "$0")/../.."
pattern=${1:-}
architectures=("${@:2}")
((${#architectures[@]} > 0)) || architectures=(75 80 89 90 100)

cmake --build build --target write_gpu_kernels >&2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
build/tests/write_gpu_kernels "$folder" "$pattern" "${architectures[@]}" >"$folder/list"

echo "| model | method | precision | GPU | registers | stack bytes | spilled bytes | step | of them special | of them loads | of them double | round |"
echo "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |"
while read -r _ path; do
  cuobjdump -sass -fun acflow_advance "$path.cubin" | awk -v name="${path##*/}" -f tests/cuda/kernel_figures.awk "$path.log" -
done <"$folder/list"
