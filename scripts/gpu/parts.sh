# shellcheck shell=bash disable=SC2154,SC2317
# The parts of gpu-check, which runs "bash parts.sh NAME" for each and exports the variables.
# A part goes on after a failure, so that the report shows as much as it can.
set -uo pipefail
# shellcheck source=scripts/gpu/data.sh
source "$root/scripts/gpu/data.sh"

covey=$work/covey
runs=$work/$1
model=deepbind
status=0
mkdir -p "$runs"

# The preset starts from weights so small that a short run would hardly move them.
small=(--train "$small_data" --set sweep.refits=0 --set train.validate_every=0
  --set model.motif_init=0.1 --set model.hidden_init=0.3 --set model.output_init=0.3)
general=(--set engine.fusion=false)

# show COMMAND...: prints the command and runs it.
show() {
  echo "\$ ${*//"$work/"/}"
  "$@" || status=1
}

# train RUN ARGUMENT...: into $runs/RUN, and in silence unless it fails or warns.
train() {
  if "$covey" train "$model" "${@:2}" --out "$runs/$1" >"$runs/$1.log" 2>&1; then
    grep '^warning\|^=========' "$runs/$1.log"
    return 0
  fi
  echo "FAILED  covey train $model ${*:2}"
  tail -n 100 "$runs/$1.log"
  status=1
  return 1
}

# column RUN NAME [STATE]: each member in that state (default: complete), and its value.
column() {
  awk -F, -v name="$2" -v state="${3:-complete}" '
    NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
    $at["state"] == state && at[name] { print $at["member"], $at[name] }' "$runs/$1/members.csv" |
    sort
}

# expect FOUND WANTED TEXT
expect() {
  if [[ $1 == "$2" ]]; then echo -n "ok      "; else status=1 && echo -n "FAILED  "; fi
  echo "$1 of $2 $3"
}

# count_equal RUN RUN: the members that have the same digest in both.
count_equal() {
  { column "$1" digest && column "$2" digest; } | sort | uniq -d | wc -l
}

# field RUN NAME: a number of run.json.
field() { grep -o "\"$2\": *[0-9][0-9.e+-]*" "$runs/$1/run.json" | sed 's/.*: *//;q'; }

# losses RUN: each member's validation loss. yolo's hardly moves until its running statistics have
# caught up, so it gives its training loss.
losses() {
  if [[ ${model:-} == yolo ]]; then
    awk -F, 'NR > 1 { print $1, $3 }' "$runs/$1/metrics.csv"
  else
    column "$1" valid_loss
  fi
}

# count_close RUN RUN: the members whose losses are within a thousandth of each other.
count_close() {
  { losses "$1" && losses "$2"; } | awk '
    $1 in loss { close_by += ($2 - loss[$1]) ^ 2 < 1e-6 * $2 ^ 2 } { loss[$1] = $2 }
    END { print close_by + 0 }'
}

# use_image_model NAME: sets `model`, and `narrow` to the options of a small run with augmentation.
use_image_model() {
  model=$1
  local rows=$small_images
  if [[ $model == yolo ]]; then rows=$small_boxes; fi
  narrow=(--train "$rows" --valid "$rows" --set train.validate_every=0
    --set train.batch=16 --set optimizer.name=sgd --set optimizer.lr=0.003
    --set optimizer.schedule=constant --set optimizer.warmup=0 --set data.flip=true)
  case $model in
    sequential) narrow+=(--set 'model.layers=["conv(8, stride=2)", "leaky_relu", "conv(8, groups=2)",
      "batch_norm", "residual(2)", "max_pool(3, 2, 1)", "mean_pool", "flatten", "dense"]') ;;
    convnet) narrow+=(--set data.crop=2 --set data.noise=5) ;;
    resnet) narrow+=(--set model.width=0.125 --set model.stem=imagenet) ;;
    strip-vgg) narrow+=(--set model.width=0.0625 --set model.head=voting) ;;
    dncnn) narrow+=(--set model.width=0.25 --set model.depth=4 --set data.patch=24
      --set optimizer.lr=0.3) ;;
    yolo) narrow+=(--set model.width=0.125 --set model.depth=18 --set data.size=64
      --set train.batch=32 --set optimizer.lr=0.1) ;;
  esac
}

part_machine() {
  show "$covey" --version
  uname -srm
  grep -h -m 1 '^PRETTY_NAME\|^model name' /etc/os-release /proc/cpuinfo 2>/dev/null
  echo "COVEY_CUDA_LIBRARIES=${COVEY_CUDA_LIBRARIES:-}"
  if hash nvidia-smi 2>/dev/null; then nvidia-smi; fi
}

part_device() {
  local dry_run=("$covey" train deepbind --train "$small_data" --device "$device" --dry-run)
  show "${dry_run[@]}"
  show "${dry_run[@]}" "${general[@]}"
}

part_selftest() { show "$covey" selftest --device "$1"; }

# Equal digests do not show that training is right. Twenty steps are too few for rounding to grow.
part_agreement() {
  local common=("${small[@]}" --set sweep.trials=4 --set optimizer.lr=0.01) run count
  train cpu "${common[@]}" --device cpu --set train.steps=20 || return
  train start "${common[@]}" --device cpu --set train.steps=1 || return
  expect $((12 - $(count_close start cpu))) 12 "losses move by more than 0.1% in 20 steps on the CPU"
  common+=(--device "$device" --set train.steps=20)
  for run in true false; do
    train "$run" "${common[@]}" --set engine.fusion="$run" || continue
    count=$(count_close "$run" cpu)
    expect "$count" 12 "losses are within 0.1% of the CPU's, on $device with engine.fusion=$run"
  done
}

# On an H100 the sizes of these packs give a member each size of cluster: 1, 2, 4 and 8 blocks.
part_independence() {
  local common=("${small[@]}" --device "$device") trials=30 more=100 steps=200 rate
  if [[ $1 == general ]]; then common+=("${general[@]}"); fi
  if [[ $device == cpu ]]; then trials=4 more=6 steps=10; fi
  common+=(--set "train.steps=$steps")

  # vary TEXT MEMBERS TRIALS OPTION...
  vary() {
    train "$1" "${common[@]}" --set "sweep.trials=$3" "${@:4}" &&
      expect "$(count_equal reference "$1")" "$2" "digests are the same $1"
  }
  train reference "${common[@]}" --set "sweep.trials=$trials" || return
  grep -o 'single_launch[^"]*' "$runs/reference/run.json" || echo "No single launch took part."
  expect "$(column reference digest | cut -d ' ' -f 2 | sort -u | wc -l)" $((3 * trials)) \
    "members have a digest of their own"
  vary "in a second run" $((3 * trials)) "$trials"
  vary "in packs of 7" $((3 * trials)) "$trials" --pack 7
  vary "in packs of 20" $((3 * trials)) "$trials" --pack 20
  vary "among $((3 * more)) members" $((3 * trials)) "$more"
  vary "in packs of 1" 6 2 --pack 1
  vary "with --only" 1 "$trials" --only t003.f1.s0

  # Two trials of one shape share a pack, and only the second one's rate changes.
  for rate in 0.02 1e30; do
    train "$rate" "${common[@]}" --set sweep.trials=2 --set model.hidden=32 \
      --set model.dropout=0.25 --set "optimizer.lr={grid=[0.01, $rate]}" || return
  done
  expect "$(column 1e30 step diverged | wc -l)" 3 "members diverge at a rate of 1e30"
  expect "$(count_equal 0.02 1e30)" 3 "digests are the same beside them"
}

# Cards of different models promise no equal digests, and covey warns of them.
part_cards() {
  local common=("${small[@]}" --set sweep.trials=30 --set train.steps=200)
  train one "${common[@]}" --device cuda:0 || return
  train two "${common[@]}" --device cuda:0,1 || return
  expect "$(sed -n '/"trained_by"/,/]/p' "$runs/two/run.json" | grep -o '[0-9]' | sort -u | wc -l)" \
    2 "cards trained members"
  if grep -q 'the devices differ' "$runs/two.log"; then return; fi
  expect "$(count_equal one two)" 90 "digests are the same on two cards"
}

# An image model against the CPU, and packed against alone.
part_model() {
  use_image_model "$1"
  local common=("${narrow[@]}" --set sweep.seeds=3) start=(--set train.steps=1)
  if [[ $model == yolo ]]; then start=(--set train.steps=4 --set optimizer.lr=0); fi
  train start "${common[@]}" --device cpu "${start[@]}" || return
  common+=(--set train.steps=4)
  train cpu "${common[@]}" --device cpu --set engine.fusion=false || return
  expect $((3 - $(count_close start cpu))) 3 "losses move by more than 0.1% in 4 steps on the CPU"
  common+=(--device "$device")
  train packed "${common[@]}" || return
  expect "$(count_close packed cpu)" 3 "losses on $device are within 0.1% of the CPU's, unfused"
  expect "$(column packed digest | cut -d ' ' -f 2 | sort -u | wc -l)" 3 \
    "members have a digest of their own"
  train alone "${common[@]}" --pack 1 &&
    expect "$(count_equal packed alone)" 3 "digests are the same alone"
}

# The strip VGG at its full width.
part_strips() {
  model=strip-vgg
  local common=(--train "$data/$cifar/data_batch_1.bin" --valid "$small_images" --device cuda
    --set train.validate_every=0)
  train one "${common[@]}" --set train.steps=300 || return
  rm -rf "$runs/one/best.covey" "$runs/one/checkpoints"
  awk -v launches="$(field one launches_per_step)" -v samples="$(field one samples)" \
    -v seconds="$(field one train)" -v waited="$(field one data_wait)" 'BEGIN {
    printf "%d launches a step, %.0f samples a second, and %.2f%% of the time waiting for data\n",
      launches, samples / seconds, 100 * waited / seconds }'
  common+=(--set model.width=0.25 --set train.steps=2)
  train single "${common[@]}" && train two "${common[@]}" --set sweep.seeds=2 || return
  expect "$(field two launches_per_step)" "$(field single launches_per_step | grep . || echo some)" \
    "launches serve two members"
}

# Layers wide enough for cuDNN, which the start-up check then holds against the CPU.
part_cudnn() {
  local common=(--train "$small_images" --valid "$small_images" --device cuda --set train.batch=64
    --set train.steps=3 --set train.validate_every=0 --set sweep.seeds=2)
  for model in resnet dncnn; do
    if [[ $model == dncnn ]]; then common+=(--set data.patch=32); fi
    train "$model" "${common[@]}" || continue
    expect "$(grep -c -m 1 'cuDNN [0-9]' "$runs/$model/run.json")" 1 \
      "runs of $model found cuDNN and called it"
    expect "$(grep -c disagrees "$runs/$model.log")" 0 "calls disagree with the CPU"
    train "$model-alone" "${common[@]}" --pack 1 &&
      expect "$(count_equal "$model" "$model-alone")" 2 "digests are the same alone"
  done
}

# The time is reported and not judged, since the target is for one model of GPU.
part_calibration() {
  echo "The deepbind preset on $data_note. The target on an H100 is under 2 s of training."
  time show "$covey" train deepbind --train "$data/${elk1}_AC.seq.gz" \
    --test "$data/${elk1}_B.seq.gz" --device cuda --out "$runs/run"
  cat "$runs/run/run.json"
}

# A layer wide enough for cuBLAS, which the start-up check then holds against the CPU.
part_cublas() {
  local precision
  for precision in fp32 tf32; do
    if [[ $precision == tf32 ]] &&
      nvidia-smi --query-gpu=compute_cap --format=csv,noheader | grep '^7' >/dev/null; then
      echo "This GPU has no tf32."
      continue
    fi
    train "$precision" --train "$small_data" --device cuda --set engine.precision="$precision" \
      --set sweep.trials=1 --set sweep.folds=1 --set sweep.refits=0 --set train.steps=3 \
      --set model.motifs=512 --set model.hidden=4096 --set train.batch=512 || continue
    expect "$(grep -c -m 1 'cuBLAS [0-9]' "$runs/$precision/run.json")" 1 \
      "runs in $precision found cuBLAS and called it"
    expect "$(grep -c disagrees "$runs/$precision.log")" 0 "calls disagree with the CPU"
  done
}

# sanitize TOOL training|selftest
sanitize() {
  export UNDER="compute-sanitizer --tool $1 --error-exitcode 9 --print-limit 10"
  if [[ $1 == memcheck ]]; then
    UNDER+=" --report-api-errors no" # covey checks each call itself, and expects some to fail
  else
    export COVEY_CUDA_LIBRARIES=none # NVIDIA's own kernels are not the subject
  fi
  echo "Under $UNDER"
  if [[ $2 == selftest ]]; then
    part_selftest cuda
    return
  fi
  local common=("${small[@]}" --device cuda --set sweep.trials=2 --set sweep.folds=1
    --set train.steps=3 --set train.batch=16 --set model.dropout=0.25)
  echo "The single-launch path" && train fused "${common[@]}"
  echo "The general path" && train general "${common[@]}" "${general[@]}"
  use_image_model convnet
  echo "An image model" && train images "${narrow[@]}" --device cuda --set train.steps=1
}

part_memcheck() { sanitize memcheck "$1"; }
part_racecheck() { sanitize racecheck "$1"; }
part_synccheck() { sanitize synccheck "$1"; }

part_kernels() {
  show "$work/covey-bench" --device "$device" --benchmark_min_time=0.01
}

part_workload() {
  echo "On $data_note. Two rounds of 2 s, where bench/ratio.py by itself takes five of 3 s."
  show "$python" -B -u "$root/bench/ratio.py" "$1" --covey "$covey" --data "$data" --device cuda \
    --python "$python" --rounds 2 --seconds 2
}

# What follows the first dash of the name is the part's argument.
"part_${1%%-*}" "${1#*-}"
exit "$status"
