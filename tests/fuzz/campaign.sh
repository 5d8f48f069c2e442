#!/usr/bin/env bash
# campaign.sh PROGRAM FOLDER SECONDS TARGET
#
# Fuzzes one target for that many seconds of CPU time, or until a finding, and prints one line. The
# corpus, the log and the findings go in FOLDER/TARGET. scripts/fuzz builds PROGRAM and calls this.
set -euo pipefail
program=$(realpath "$1") folder=$(realpath -m "$2/$4") seconds=$3 target=$4
findings=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/findings

# The readers take files, so each input is written to one: in memory, where that can be had.
TMPDIR=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR UBSAN_OPTIONS=print_stacktrace=1
cd "$TMPDIR"

"$program" --target="$target" --prepare="$folder"
find "$findings" -name "$target-*" -exec cp {} "$folder/corpus" \;
run() (
  ulimit -S -t "$seconds"
  exec "$program" --target="$target" -dict="$folder/dictionary" -artifact_prefix="$folder/" \
    -max_len=2048 -malloc_limit_mb=300 -report_slow_units=600 -print_final_stats=1 \
    -entropic_scale_per_exec_time=1 "$folder/corpus" </dev/null >"$folder/log" 2>&1
)
status=0 TIMEFORMAT='%U %S'
{ time run || status=$?; } 2>"$folder/time"

last() { sed -n "s/$1/\1/p" "$folder/log" | tail -n 1; }
outcome="no findings"
if ((status != 0)); then outcome="FINDING $(last '.*Test unit written to \(.*\)'), see $folder/log"; fi
printf '%-10s %5.0f CPU s %10s runs %6s edges  %s\n' "$target" \
  "$(awk 'END { print $1 + $2 }' "$folder/time")" \
  "$(last 'stat::number_of_executed_units: *\(.*\)')" "$(last '.* cov: \([0-9]*\).*')" "$outcome"
((status == 0))
