#!/usr/bin/env bash
# Checks the cuda backend against `reference` on a GPU, and times it.
#
#   tests/gpu_check.sh              builds the bundle build/gpu-check/, and runs it
#   tests/gpu_check.sh --bundle     only builds it: copy that folder to the machine with the GPU
#   gpu-check/gpu_check.sh          runs it there; it needs the driver and NVRTC, but no compiler and no network
#
#   --only PART                     correct, sanitize, fast or large; may be given again
#   --small                         small sizes, for a first look
#   --backend cpu                   tries the check itself out without a GPU
#
# The status is 1 if anything is wrong or could not run. A missed speed target is marked, and is no failure.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

arguments=("$@")
backend=cuda only_bundle=false parts=()
while (($# > 0)); do
  case "$1 ${2:-}" in
    "--bundle "*) only_bundle=true ;;
    "--small "*) export ACFLOW_CHECK_SMALL=1 ;;
    "--backend cuda" | "--backend cpu") backend=$2 && shift ;;
    "--only correct" | "--only sanitize" | "--only fast" | "--only large") parts+=("$2") && shift ;;
    *) sed -n '2,/^set/s/^# \?//p' "$0" >&2 && exit 2 ;;
  esac
  shift
done
((${#parts[@]} > 0)) || parts=(correct sanitize fast large)

make_bundle() {
  source cmake/packages.sh
  install_missing "${build_packages[@]}" libgtest-dev libgmock-dev
  cmake -S . -B build -DACFLOW_TESTS=ON -DACFLOW_CUDA=ON >/dev/null
  cmake --build build --parallel "$(build_jobs)" --target acflow_program test_gpu gpu_timings plain_kernel
  local bundle=build/gpu-check
  rm -rf "$bundle" && mkdir -p "$bundle"/{bin,lib,tests}
  cp build/acflow build/tests/{test_gpu,gpu_timings,plain_kernel} "$bundle/bin"
  # The C library stays the machine's own, since the driver is built against it.
  ldd "$bundle"/bin/* | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' | sort -u |
    xargs -d '\n' cp --dereference --target-directory "$bundle/lib"
  strip "$bundle"/bin/* "$bundle"/lib/*
  cp -r examples tests/gpu_check.sh tests/gpu/diffrax_baseline.py "$bundle"
  cp -r tests/data "$bundle/tests"
  echo "The bundle is $bundle: $(du -sm "$bundle" | cut -f1) MiB."
}

if [[ ! -x $here/bin/test_gpu ]]; then
  cd "$here/.."
  # A checkout that came with a bundle and no build is on the GPU's machine, which may lack what building takes.
  if $only_bundle || [[ -f build/CMakeCache.txt || ! -d build/gpu-check ]]; then make_bundle; fi
  if $only_bundle; then exit; fi
  exec build/gpu-check/gpu_check.sh "${arguments[@]}"
fi

cd "$here"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export ACFLOW_CHECK_BACKEND=$backend ACFLOW_CACHE=${ACFLOW_CACHE:-$scratch}
# Only for the bundle's own programs: Python keeps the machine's libraries.
bundled=(env "LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
size() { if [[ -v ACFLOW_CHECK_SMALL ]]; then echo "$2"; else echo "$1"; fi; }

correct() {
  # The tests of the cuda engine itself have no counterpart on the CPU.
  local filter='*'
  if [[ $backend == cpu ]]; then filter='*Check*'; fi
  "${bundled[@]}" bin/test_gpu --gtest_brief=1 --gtest_filter="$filter-*DenseTabular*"
}

# It comes last, since it may take minutes.
large() { "${bundled[@]}" bin/test_gpu --gtest_brief=1 --gtest_filter='*DenseTabular*'; }

sanitize() {
  local sanitizer tool status=0
  sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer || true)
  if [[ $backend != cuda || -z $sanitizer ]]; then
    outcome="not run: it needs a GPU and compute-sanitizer"
    return
  fi
  for tool in memcheck racecheck; do
    "${bundled[@]}" "$sanitizer" --tool "$tool" --error-exitcode 1 \
      bin/test_gpu --gtest_brief=1 --gtest_filter='*Cuda*-*Stops*' || status=1
  done
  return "$status"
}

# The targets are for one card, so this part sees only the first.
fast() (
  visible=${CUDA_VISIBLE_DEVICES:-0}
  export CUDA_VISIBLE_DEVICES=${visible%%,*}
  plain=$("${bundled[@]}" bin/plain_kernel "$backend" "$(size 500000000 20000)") || exit
  diffrax=0
  if python3 -c 'import diffrax' 2>/dev/null; then
    diffrax=$(python3 diffrax_baseline.py "$backend" "$(size 4194304 4096)") || diffrax=0
  else
    echo "diffrax: not installed for python3"
  fi
  "${bundled[@]}" bin/gpu_timings "$plain" "$diffrax"
)

if command -v nvidia-smi >/dev/null; then
  nvidia-smi --query-gpu=name,compute_cap,memory.total,driver_version --format=csv || true
fi
echo "== The main job"
"${bundled[@]}" bin/acflow basins examples/hub-spoke.toml -n "$(size 1e8 1e5)" --backend "$backend" || exit 1

summary=() status=0
for part in "${parts[@]}"; do
  echo "== $part (at $SECONDS s)"
  outcome=passed
  case $part in
    correct) correct ;;
    sanitize) sanitize ;;
    fast) fast ;;
    large) large ;;
  esac || { outcome=FAILED && status=1; }
  summary+=("$part: $outcome")
done
echo "== On $backend, at $(size full small) sizes, in $SECONDS s"
printf '%s\n' "${summary[@]}"
exit "$status"
