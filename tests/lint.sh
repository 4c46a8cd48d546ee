#!/usr/bin/env bash
# Runs clang-format, shellcheck and clang-tidy.
#
#   tests/lint.sh [FOLDER...]     such as host/io or tests/cli; by default the whole project
#
# Most of clang-tidy's time goes on the libraries' headers, so it reads each folder's sources as one file.
set -euo pipefail
cd "$(dirname "$0")/.."
source cmake/packages.sh

install_missing "${build_packages[@]}" "${test_packages[@]}" "${lint_packages[@]}"
(($# > 0)) || set -- .ci cmake examples host include kernels tests
find "$@" -name '*.[ch]pp' -print0 -o -name '*.cu' -print0 -o -name '*.cuh' -print0 | xargs -0r clang-format --dry-run --Werror
find "$@" \( -name '*.sh' -o -path .ci/run \) -print0 | xargs -0r shellcheck --external-sources

# A unit is the sources of one target in one folder, with all the options that any of them has.
units=build/lint/units
rm -rf "$units" && mkdir -p "$units"
cmake -S . -B build/lint/main -DACFLOW_TESTS=ON -DACFLOW_UNITY=OFF >/dev/null
cmake -S tests/benchmarks -B build/lint/benchmarks -DACFLOW_LIBRARY=acflow -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >/dev/null
jq --slurp --arg root "$PWD/" --arg units "$PWD/$units" '
  def options: [scan(" (-isystem \\S+|-I\\S+|-D\\S+|-std=\\S+)")[0]];
  add
  | map(select((.file | endswith(".cpp")) and (.file | ltrimstr($root) | startswith($ARGS.positional[])))
        | .name = (.file | ltrimstr($root) | sub("/[^/]*$"; "") | gsub("/"; "-")) + "-"
                  + (.command | capture("CMakeFiles/(?<target>[^/]*)\\.dir").target))
  | group_by(.name)
  | map({directory: .[0].directory, file: "\($units)/\(.[0].name).cpp", sources: map(.file) | unique,
         options: map(.command | options) | add | unique}
        | .command = "c++ \(.options | join(" ")) -c \(.file)")' \
  --args "$@" < <(cat build/lint/{main,benchmarks}/compile_commands.json) >"$units/all.json"
jq 'map({directory, file, command})' "$units/all.json" >"$units/compile_commands.json"
jq -r '.[] | .file as $unit | .sources[] | "\($unit)\t\(.)"' "$units/all.json" |
  while IFS=$'\t' read -r unit source; do echo "#include \"$source\"" >>"$unit"; done

jq -j 'sort_by(-(.sources | length))[] | .file + "\u0000"' "$units/all.json" |
  xargs -0r -n 1 -P "$(build_jobs)" clang-tidy -p "$units" --quiet --extra-arg=-fno-caret-diagnostics
echo "lint: $(jq 'map(.sources[]) | length' "$units/all.json") sources are clean"
