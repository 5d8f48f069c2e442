# shellcheck shell=bash disable=SC2034,SC2154
# The sequences and images that gpu-check trains on. gpu-check sources this file and owns its variables.

elk1='encode/ELK1_GM12878_ELK1_(1277-1)_Stanford'
cifar=cifar10

# generate_sequences ROWS NEGATIVES SEED: 101 bases each; all but the first NEGATIVES have a motif.
generate_sequences() {
  awk -v rows="$1" -v negatives="$2" -v seed="$3" 'BEGIN {
    srand(seed)
    print "EventID\tseq\tBound"
    for (row = 0; row < rows; row++) {
      bases = ""
      while (length(bases) < 101) bases = bases substr("ACGT", 1 + int(4 * rand()) % 4, 1)
      bound = row >= negatives
      start = int(90 * rand())
      if (bound) bases = substr(bases, 1, start) "ACCGGAAGTG" substr(bases, start + 11)
      print "row" row "\t" bases "\t" bound
    }
  }'
}

# generate_images ROWS SEED: CIFAR's records. Each class has stripes of its own, under noise. Some
# awks cannot print a zero byte, so every byte is printed one higher.
generate_images() {
  LC_ALL=C awk -v rows="$1" -v seed="$2" 'BEGIN {
    srand(seed)
    for (row = 0; row < rows; row++) {
      printf "%c", row % 10 + 1
      for (i = 0; i < 3072; i++) printf "%c", 1 + 120 * (i % (row % 10 + 2) == 0) + int(130 * rand())
    }
  }' | LC_ALL=C tr '\001-\377' '\000-\376'
}

# generate_boxes ROWS FOLDER: 32x32 BMP files of a red or a green box under noise, and their CSV on
# the standard output. The bytes are printed as above.
generate_boxes() {
  local row left top right bottom
  echo image,class,left,top,right,bottom
  for ((row = 0; row < $1; row++)); do
    left=$((row * 7 % 12)) top=$((row * 5 % 12))
    right=$((left + 8 + row % 11)) bottom=$((top + 8 + row % 7))
    echo "$2/$row.bmp,class$((row % 2)),$left,$top,$right,$bottom"
    LC_ALL=C awk -v row="$row" -v l="$left" -v t="$top" -v r="$right" -v b="$bottom" 'BEGIN {
      srand(row)
      split("66 77 54 12 0 0 0 0 0 0 54 0 0 0 40 0 0 0 32 0 0 0 32 0 0 0 1 0 24", header)
      for (i = 1; i <= 54; i++) printf "%c", header[i] + 1
      for (i = 0; i < 3072; i++) {
        x = int(i / 3) % 32
        y = 31 - int(i / 96)
        inside = x >= l && x < r && y >= t && y < b && i % 3 == 2 - row % 2
        printf "%c", 1 + 120 * inside + int(130 * rand())
      }
    }' | LC_ALL=C tr '\001-\377' '\000-\376' >"$2/$row.bmp"
  done
}

# Sets small_data, small_images, small_boxes and data_note. `data` becomes a folder with links to
# ELK1 and CIFAR, or with stand-ins as large for what is absent.
prepare_data() {
  local given=$data
  small_data=$work/small.tsv small_images=$work/small.bin data=$work/data
  generate_sequences 192 96 1 >"$small_data"
  generate_images 100 1 >"$small_images"
  small_boxes=$work/boxes.csv
  mkdir -p "$data" "$work/boxes"
  generate_boxes 32 "$work/boxes" >"$small_boxes"
  if [[ -f $given/${elk1}_AC.seq.gz && -f $given/${elk1}_B.seq.gz ]]; then
    data_note="ENCODE's ELK1 experiment"
    ln -s "$given/encode" "$data/"
  else
    data_note="generated sequences in place of ELK1's"
    mkdir "$data/encode"
    generate_sequences 5084 0 2 | gzip >"$data/${elk1}_AC.seq.gz"
    generate_sequences 1000 500 3 | gzip >"$data/${elk1}_B.seq.gz"
  fi
  if [[ -f $given/$cifar/data_batch_1.bin && -f $given/$cifar/test_batch.bin ]]; then
    data_note+=", and CIFAR-10"
    ln -s "$given/$cifar" "$data/"
  else
    data_note+=", and generated images in place of CIFAR-10's"
    mkdir "$data/$cifar"
    for _ in {1..50}; do cat "$small_images"; done >"$data/$cifar/data_batch_1.bin"
    generate_images 100 2 >"$data/$cifar/test_batch.bin"
  fi
}

# The files within `data` that a bundle carries, one a line. CIFAR-10 is too large, and its stand-in
# takes as long.
list_data() {
  printf '%s\n' "${elk1}_AC.seq.gz" "${elk1}_B.seq.gz"
}
